# A C program, built against an installed shoal: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.24)
project(solve LANGUAGES C)

find_package(shoal 0.1 REQUIRED)
set(SHOAL_LIBRARY shoal CACHE STRING "shoal, cuda or hip")

add_executable(solve solve.c)
target_link_libraries(solve PRIVATE shoal::${SHOAL_LIBRARY})
