tfmini_layer(ir tfmini_core)
