# A user's project in one language, which embeds strew's sources or finds it installed.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES ${LANGUAGE})

if(STREW_SOURCE)
  add_subdirectory(${STREW_SOURCE} strew)
else()
  find_package(strew 0.1 REQUIRED)
endif()

set_source_files_properties(scatter.c PROPERTIES LANGUAGE ${LANGUAGE})
foreach(kind static shared)
  add_executable(${kind} scatter.c)
  target_link_libraries(${kind} PRIVATE strew::${kind})
endforeach()
