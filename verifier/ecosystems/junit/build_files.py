"""The files that say how Maven, or another build tool, builds and starts tests. A patch may not change them."""

from verifier.ecosystems.layered.guard import BuildFiles

BUILD_FILES = BuildFiles(
    names=(
        *("pom.xml", "junit-platform.properties", "testng.xml", "org.junit.*", "org.testng.*"),
        *("CMakeLists.txt", "*.cmake", "*.cmake.in", "CMake*Presets.json", "meson.build", "meson*options*"),
        *("Makefile*", "makefile", "GNUmakefile", "*.mk", "*.ninja", "configure", "configure.ac"),
        *("*.gradle", "*.gradle.kts", "build.xml", "build.sbt", "Rakefile", ".rspec", "phpunit.xml*"),
    ),
    folders=(".mvn",),
)
