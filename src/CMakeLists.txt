find_package(Threads REQUIRED)

function(strew_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  # The loops worth vectorising are marked, so -O3 would only add copies of the others. Most of
  # those run once for each axis, too briefly to pay for GCC's calling memcpy in their place.
  target_compile_options(${target} PRIVATE
    "$<$<CONFIG:Release>:-O2;$<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>>")
endfunction()

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.c os/*.c arch/*.c cpu/*.c)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS cpu/kernels/*.c)
list(REMOVE_ITEM core_sources ${kernel_sources})

add_library(strew_core OBJECT ${core_sources})
strew_configure(strew_core)
set(objects $<TARGET_OBJECTS:strew_core>)

# The same kernel sources are compiled once per instruction set, and chosen at run time. A
# marked loop may stay scalar for some types, which Clang would report.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mf16c -mbmi -mbmi2 -mpopcnt)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

# Builds that only serve a test save time by leaving out the later instruction sets.
set(STREW_BUILT_ISAS "" CACHE STRING "Compile kernels for only this many instruction sets (1 to 3)")
mark_as_advanced(STREW_BUILT_ISAS)
if(STREW_BUILT_ISAS)
  list(SUBLIST instruction_sets 0 ${STREW_BUILT_ISAS} instruction_sets)
  list(LENGTH instruction_sets count)
  target_compile_definitions(strew_core PRIVATE STREW_BUILT_ISAS=${count})
endif()

# Wider vectors gain little for integers and less for complex numbers, so those loops are borrowed
# from a narrower instruction set. GCC would also fuse complex products wherever it had the
# instructions, despite -ffp-contract=off.
set(baseline_skips "^$")
set(baseline_integers baseline)
set(avx2_skips "/complex.c$")
set(avx2_integers avx2)
set(avx512_skips "/(complex|signed|unsigned).c$")
set(avx512_integers avx2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(cpu/kernels/complex.c PROPERTIES COMPILE_OPTIONS "-mno-fma;-mno-fma4;-mno-avx512f")
endif()

# Skylake and its kin decode a loop afresh on every turn if a branch in it crosses 32 bytes.
# Assemblers have had this option since 2020.
include(CheckCCompilerFlag)
set(branch_flag -Wa,-mbranches-within-32B-boundaries)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  set(branch_flag -mbranches-within-32B-boundaries)
endif()
check_c_compiler_flag(${branch_flag} STREW_ALIGNS_BRANCHES)

foreach(isa IN LISTS instruction_sets)
  set(sources ${kernel_sources})
  list(FILTER sources EXCLUDE REGEX ${${isa}_skips})
  add_library(strew_kernels_${isa} OBJECT ${sources})
  strew_configure(strew_kernels_${isa})
  target_compile_definitions(strew_kernels_${isa} PRIVATE STREW_KERNEL_ISA=${isa} STREW_INTEGER_ISA=${${isa}_integers})
  target_compile_options(strew_kernels_${isa} PRIVATE ${${isa}_flags} -fopenmp-simd -fno-trapping-math
                         $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
  if(STREW_ALIGNS_BRANCHES)
    target_compile_options(strew_kernels_${isa} PRIVATE "$<$<CONFIG:Release>:${branch_flag}>")
  endif()
  list(APPEND objects $<TARGET_OBJECTS:strew_kernels_${isa}>)
endforeach()

# Only api/ defines public functions, so only it is compiled twice.
add_library(strew_static STATIC ${api_sources} ${objects})
add_library(strew_shared SHARED ${api_sources} ${objects})
target_compile_definitions(strew_shared PRIVATE STREW_BUILDING_SHARED)
set_target_properties(strew_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Unloading would leak the idle memory that the library keeps.
target_link_options(strew_shared PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
# clang-tidy would otherwise read api/ twice.
set_target_properties(strew_shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(kind static shared)
  strew_configure(strew_${kind})
  set_target_properties(strew_${kind} PROPERTIES OUTPUT_NAME strew EXPORT_NAME ${kind})
  target_include_directories(strew_${kind} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(strew_${kind} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_library(strew::${kind} ALIAS strew_${kind})
endforeach()

# Link-time optimisation does not see what assembly defines.
set_source_files_properties(arch/stack.c PROPERTIES COMPILE_OPTIONS -fno-lto)

# Inlining functions with large frames would add up the stack that they need.
foreach(target strew_core strew_static strew_shared)
  target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU>>:-fconserve-stack>")
endforeach()
if(inlines_across_files)
  set_target_properties(strew_core strew_static PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

# For the tests and the Python binding, which also use private headers.
add_library(strew_private INTERFACE)
target_include_directories(strew_private INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(strew_private INTERFACE strew_static Threads::Threads)
