# Ends the build by saying which back ends it made, and why not the others.

set(shoal_summary ${PROJECT_BINARY_DIR}/back_ends.txt)
file(WRITE ${shoal_summary}
  "\nshoal's back ends:\n  cpu   built\n  cuda  ${shoal_cuda_outcome}\n  hip   ${shoal_hip_outcome}\n")

if(SKBUILD)
  # pip hides a build's output unless it is verbose, so the terminal gets a copy.
  set(terminal /dev/tty)
  if("$ENV{PIP_VERBOSE}")
    set(terminal)
  endif()
  install(CODE "execute_process(COMMAND tee ${terminal} INPUT_FILE \"${shoal_summary}\" ERROR_QUIET)"
    COMPONENT python)
elseif(PROJECT_IS_TOP_LEVEL)
  add_custom_target(shoal_summary ALL COMMAND ${CMAKE_COMMAND} -E cat ${shoal_summary} VERBATIM)
  foreach(library shoal shoal_cuda shoal_hip)
    if(TARGET ${library})
      add_dependencies(shoal_summary ${library})
    endif()
  endforeach()
endif()
