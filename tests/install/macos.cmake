# Cross-compiles for arm64 macOS with the Zig whose path is given as ZIG. It has Apple's libc headers.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG)
set(CMAKE_C_COMPILER ${ZIG} cc --target=aarch64-macos)
# Zig would otherwise spend half a minute on a sanitizer's runtime for CMake's first trial.
set(CMAKE_C_FLAGS_INIT -fno-sanitize=undefined)
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
# Zig ignores -bundle, so a module is linked as a shared library.
set(CMAKE_MODULE_LINKER_FLAGS_INIT -shared)
