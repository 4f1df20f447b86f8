"""Weblate's example settings, for a site on loopback that does its background work in the request and has no Redis."""

import os
import secrets

from weblate.settings_example import *  # noqa: F403
from weblate.settings_example import DATABASES

DATABASES["default"] |= {"HOST": os.environ["SITE_DATABASE_SOCKETS"], "NAME": "postgres", "CONN_MAX_AGE": 0}
DATA_DIR = os.environ["SITE_DATA"]
CACHE_DIR, MEDIA_ROOT, STATIC_ROOT = (os.path.join(DATA_DIR, name) for name in ("cache", "media", "static"))
SITE_DOMAIN = os.environ["SITE_DOMAIN"]
SITE_URL = f"http://{SITE_DOMAIN}"
OTP_WEBAUTHN_RP_ID, OTP_WEBAUTHN_ALLOWED_ORIGINS = "localhost", ["https://localhost"]
SECRET_KEY = secrets.token_hex(32)
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
CELERY_BROKER_URL, CELERY_RESULT_BACKEND = "memory://", None
EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
# These would ask other hosts.
ENABLE_AVATARS = BACKGROUND_ADMIN_CHECKS = False
