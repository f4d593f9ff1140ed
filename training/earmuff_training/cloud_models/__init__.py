"""Models whose cloud decides: an encoder of tokens, and classifiers for a frozen encoder."""
