from tests.serving.conftest import exported, exported_with_memory, vocabulary

__all__ = ["exported", "exported_with_memory", "vocabulary"]
