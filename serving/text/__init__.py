"""From people's text to sentences that the model can take, and back."""
