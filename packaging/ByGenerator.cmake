# Read by CPack for each kind of package. A .deb depends on the system's libraries, and a tarball brings its own.
if(CPACK_GENERATOR STREQUAL "DEB")
  list(REMOVE_ITEM CPACK_COMPONENTS_ALL bundled serve_bundled)
else()
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)  # A .deb would get that folder too, above /usr.
  foreach(component MAIN BUNDLED TEXT TREES)
    set(CPACK_COMPONENT_${component}_GROUP cpu)
  endforeach()
  set(CPACK_COMPONENT_SERVE_GROUP server)
  set(CPACK_COMPONENT_SERVE_BUNDLED_GROUP server)
endif()
