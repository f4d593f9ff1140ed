"""What is played. A scene depends only on its clips and its seed, so every model hears the same."""
