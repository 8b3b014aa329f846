tfmini_layer(models tfmini_runtime)
# Building a graph is nearly all initialiser lists, so these are compiled for build speed.
set_source_files_properties(bert.cc classifiers.cc layers.cc lstm.cc PROPERTIES COMPILE_OPTIONS -O0)
