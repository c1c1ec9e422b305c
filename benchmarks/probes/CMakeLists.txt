# `cmake --build build --target probes` builds these. Each is one file that also compiles by itself: see its head.
add_custom_target(probes)
foreach(name atomics queues)
    add_executable(probe_${name} EXCLUDE_FROM_ALL ${name}.cu)
    set_source_files_properties(${name}.cu PROPERTIES LANGUAGE ${TALLYMD_GPU_LANGUAGE})
    add_dependencies(probes probe_${name})
endforeach()
