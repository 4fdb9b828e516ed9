"""What users bring: pictures, slides, label tables and regions."""
