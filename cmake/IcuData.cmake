# Defines `output`, a copy of the archive `input` (libicudata.a) without the data for collation and
# for formatting dates, numbers and names. That is over half of its 31 MB, in each program.
function(chaff_trim_icu_data input output)
  set(data ${PROJECT_BINARY_DIR}/generated/icu.dat)
  set(removed ${PROJECT_BINARY_DIR}/generated/icu_removed.txt)
  file(CONFIGURE OUTPUT ${removed} CONTENT "coll/*\ncurr/*\nlang/*\nrbnf/*\nregion/*\nunit/*\nzone/*\n")
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_OBJCOPY} --dump-section .rodata=${data} ${input} ${output}
    COMMAND ${icupkg} --auto_toc_prefix --remove ${removed} ${data}
    COMMAND ${CMAKE_OBJCOPY} --update-section .rodata=${data} ${input} ${output}
    DEPENDS ${input} ${removed})
  add_custom_target(icu_data DEPENDS ${output})
endfunction()
