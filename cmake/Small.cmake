# For the code that libgpud is made of, which must stay under 500 KB.
function(gpud_keep_small target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections
    $<$<CONFIG:Release>:-O2>)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()
