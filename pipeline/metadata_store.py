"""Checks the login to `metadata.mysql`, and explains a refusal.

ML Metadata reports every failed connection as `mysql_real_connect failed: errno: , error: `, so PyMySQL makes the same
connection to learn the cause.
"""

import logging
import os
import re
import time
import uuid
from contextlib import closing

import pymysql
from pymysql.constants import CR, ER
from pymysql.converters import escape_string

from components.settings import MySqlSettings
from serving.object_stores import UnreachableError

SETTING = "metadata.mysql"
PLUGIN = "mysql_native_password"  # The only one that is built into ML Metadata's client.
CONNECT_SECONDS = 10
_TRIES = 3
_DATABASE_NAME = re.compile(r"[\w$]+|`[^`]+`")  # ML Metadata puts the name into its SQL without quotes.
_NO_SERVER = (CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST)
_NEEDS_TLS = 3159  # ER_SECURE_TRANSPORT_REQUIRED, which PyMySQL does not list.


def address_of(mysql: MySqlSettings) -> str:
    return f"{mysql.user}@{mysql.host}:{mysql.port}/{mysql.database}"


def check_metadata_store(mysql: MySqlSettings | None) -> None:
    """Raises unless ML Metadata itself can open the store, which also creates its tables. SQLite needs no check."""
    if mysql is None:
        return
    import ml_metadata
    from ml_metadata.errors import StatusError

    logging.getLogger("absl").addFilter(_is_not_the_connection_config)
    login = {"host": mysql.host, "port": mysql.port, "user": mysql.user, "password": _password(mysql)}
    config = ml_metadata.proto.ConnectionConfig(mysql={**login, "database": mysql.database})
    for tries_left in reversed(range(_TRIES)):
        try:
            if mysql.host and _DATABASE_NAME.fullmatch(mysql.database):  # An empty one would abort the process.
                ml_metadata.MetadataStore(config)
                return
            failure = "the settings are incomplete"
        except (RuntimeError, StatusError) as error:
            failure = " ".join(str(error).split())[:300]
        probe_mysql(mysql)
        time.sleep(tries_left)  # The login is sound, so another pipeline may be creating the tables just now.
    raise _error(mysql, f"ML Metadata cannot open it ({failure}). It needs an account with {PLUGIN}, and no TLS.")


def probe_mysql(mysql: MySqlSettings) -> str:
    """Raises unless the account suits ML Metadata and may write. Changes nothing, and returns the server's version."""
    if not mysql.host:
        raise _error(mysql, "the host is empty. Give the server's name or address.")
    if not _DATABASE_NAME.fullmatch(mysql.database):
        raise _error(mysql, "ML Metadata cannot use this database name. Use letters, digits and underscores.")
    with closing(_log_in(mysql)) as connection, connection.cursor() as cursor:
        try:
            cursor.execute("SELECT CURRENT_USER()")
            user, _, host = cursor.fetchone()[0].rpartition("@")
            cursor.execute("SHOW CREATE USER CURRENT_USER()")
            definition = cursor.fetchone()[0]
        except pymysql.MySQLError as error:
            raise _error(mysql, f"the server refused a query ({error.args[-1]}). Check the account.") from None
        account, version = _account(user, host), connection.server_version
        plugin = re.search(r" IDENTIFIED (?:WITH|VIA) '?(\w+)", definition)  # MariaDB leaves the native one out.
        if plugin and PLUGIN not in definition:
            raise _error(mysql, f"the account logs in with {plugin[1]}. {_plugin_advice(account, version)}")
        _check_rights(mysql, cursor, account)
    return version.removeprefix("5.5.5-")  # MariaDB 10 puts that first for old clients.


def _log_in(mysql: MySqlSettings) -> pymysql.Connection:
    connection = pymysql.Connection(
        host=mysql.host,
        port=mysql.port,
        user=mysql.user,
        password=_password(mysql).encode(),
        ssl_disabled=True,  # As in the connection that TFX makes.
        auth_plugin_map=dict.fromkeys(("mysql_clear_password", "dialog", "client_ed25519"), _RefusedPlugin),
        connect_timeout=CONNECT_SECONDS,
        read_timeout=CONNECT_SECONDS,
        defer_connect=True,
    )
    try:
        connection.connect()
    except (pymysql.MySQLError, UnicodeError) as error:
        raise _error(mysql, _login_problem(mysql, error, getattr(connection, "server_version", None))) from None
    return connection


def _login_problem(mysql: MySqlSettings, error: Exception, version: str | None) -> str:
    """Explains a failed login. `version` is the server's, if it got as far as its greeting."""
    code, reason = error.args[0], error.args[-1]
    if code == ER.HOST_NOT_PRIVILEGED:
        return f"the server refuses this machine ({reason}). Create the account for this host, with {PLUGIN}."
    if version is None or code in _NO_SERVER:
        return f"no MySQL server answers there ({reason}). Check the host and the port, and that the server is running."
    if code == _NEEDS_TLS:
        return "the server requires TLS, which this connection does not use. Connect through a proxy or a tunnel."
    if code == ER.ACCESS_DENIED_ERROR and not _password(mysql):
        return f"the password variable {mysql.password_variable} is not set. Set it wherever transloom runs."
    advice = _plugin_advice(_account(mysql.user, "%"), version)
    return f"the login was refused ({reason}). Check the user, and the password in {mysql.password_variable}. {advice}"


def _plugin_advice(account: str, version: str) -> str:
    need = f"ML Metadata needs the authentication plugin {PLUGIN}"
    if "MariaDB" in version:
        return f"{need}: ALTER USER {account} IDENTIFIED VIA {PLUGIN} USING PASSWORD('...');"
    if re.match(r"(9|\d\d)\.", version):
        return f"{need}, which MySQL {version} no longer has. Use MySQL 8.4 or MariaDB."
    switch = " MySQL 8.4 also needs mysql_native_password=ON in my.cnf." if version.startswith("8.4") else ""
    return f"{need}: ALTER USER {account} IDENTIFIED WITH {PLUGIN} BY '...';{switch}"


def _check_rights(mysql: MySqlSettings, cursor: pymysql.cursors.Cursor, account: str) -> None:
    """Raises unless the account may write to the database.

    The server checks the rights before it looks for a table, so statements on a missing table test them.
    """
    database = f"`{mysql.database.strip('`')}`"
    missing = f"{database}.check_{uuid.uuid4().hex}"
    for statement in (f"CREATE TABLE {missing}_copy LIKE {missing}", f"INSERT INTO {missing} VALUES ()"):
        try:
            cursor.execute(statement)
        except pymysql.MySQLError as error:
            if error.args[0] in (ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR):
                grant = f"GRANT ALL ON {database}.* TO {account};"
                raise _error(mysql, f"the account may not write to the database. Allow it with: {grant}") from None
            if error.args[0] not in (ER.NO_SUCH_TABLE, ER.BAD_DB_ERROR):
                raise _error(mysql, f"it cannot be written ({error.args[-1]}). Check the server.") from None


class _RefusedPlugin:
    """Stands in for the plugins that would send the password unencrypted, or that need another package."""

    def __init__(self, connection: pymysql.Connection) -> None:
        raise pymysql.OperationalError(CR.CR_AUTH_PLUGIN_CANNOT_LOAD, "the account uses another plugin")


def _is_not_the_connection_config(record: logging.LogRecord) -> bool:
    """At the debug level, ML Metadata logs its whole configuration, with the password."""
    return not str(record.msg).startswith("ConnectionConfig")


def _password(mysql: MySqlSettings) -> str:
    return os.environ.get(mysql.password_variable, "")


def _account(user: str, host: str) -> str:
    return f"'{escape_string(user)}'@'{escape_string(host)}'"


def _error(mysql: MySqlSettings, problem: str) -> UnreachableError:
    return UnreachableError(SETTING, address_of(mysql), problem)
