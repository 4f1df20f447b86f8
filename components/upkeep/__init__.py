"""What keeps an unattended workspace in order: pruning, erasing, notifying and monitoring."""
