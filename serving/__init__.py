"""The SavedModel, the engines that run it, the embedded server and its client."""

from serving.compatibility import OLD_NAMES

OLD_NAMES.install()
