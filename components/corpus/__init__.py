"""Finding, reading and hashing parallel text, without Beam or TensorFlow."""
