"""One module for each kind of claim. Every module here is loaded, so none needs listing."""
