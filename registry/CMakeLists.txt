tfmini_layer(registry tfmini_core)
