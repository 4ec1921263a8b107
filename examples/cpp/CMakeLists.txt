cmake_minimum_required(VERSION 3.20)
project(gcade_example LANGUAGES CXX)

find_package(gcade CONFIG REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
# Debian's CMake package of libzip also demands its command-line tools.
find_package(PkgConfig REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

add_executable(detect main.cpp metaimage.cpp model_file.cpp)
target_link_libraries(detect PRIVATE gcade::core nlohmann_json::nlohmann_json PkgConfig::zip)
