"""The ways to train an encoder, one in each file, which a recipe names. The one loop calls them."""
