"""Services: how an author asks for one, and how its server becomes a layer. `sandbox` starts them."""
