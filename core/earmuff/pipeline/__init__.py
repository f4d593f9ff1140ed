"""The stages from audio to events: degradation, features, gate, classifier, events."""
