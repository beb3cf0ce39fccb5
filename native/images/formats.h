// Telling a file's format, so that a refusal can name it.
#pragma once

#include <string_view>

namespace ndb {

// From the file's first NDB_IMAGE_START_BYTES. Empty if it is none that pictures are kept in.
const char* image_format(std::string_view start);

}  // namespace ndb
