"""What runs a version: TF Serving's kind of session, or CTranslate2."""
