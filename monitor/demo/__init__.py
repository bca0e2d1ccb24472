"""Made-up businesses whose real scikit-learn models the daemon watches."""
