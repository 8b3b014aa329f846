tfmini_layer(models tfmini_runtime)
# Building a graph is nearly all initialiser lists, so all that draws no weights is compiled for build speed.
file(GLOB builders CONFIGURE_DEPENDS *.cc)
list(FILTER builders EXCLUDE REGEX "/graph_writer\\.cc$")
set_source_files_properties(${builders} PROPERTIES COMPILE_OPTIONS -O0)
