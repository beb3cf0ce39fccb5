# Lays out the jar's native part under ${resources}: both libraries in their platform's folder, the
# core's name, and a list that gives each platform the oldest glibc that can load them.
set(folder ${resources}/org/ndbridge/native)
file(REMOVE_RECURSE ${resources})
file(COPY ${core} ${shim} DESTINATION ${folder}/${platform})
cmake_path(GET core FILENAME core_name)
file(WRITE ${folder}/core.txt ${core_name})

set(versions "")
foreach(library ${core} ${shim})
  file(STRINGS ${library} needed REGEX "^GLIBC_[0-9.]+$")
  list(APPEND versions ${needed})
endforeach()
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions floor)
string(REPLACE "GLIBC_" "" floor "${floor}")
file(WRITE ${folder}/platforms.properties "${platform}=${floor}\n")
