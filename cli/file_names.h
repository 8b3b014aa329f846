// What a name says about a file that need not exist.
#pragma once

#include <string>

namespace tfmini::cli {

// Such as ".png".
std::string LowerCaseExtension(const std::string& path);

// Whether the name ends like that of a common file format.
bool HasKnownExtension(const std::string& path);

// Whether it ends like that of any format: "a.csv" and "A.XYZ" do, and "v1.2", "Dr.Who" and "tmp.x7Rk2PqLm0" do not.
bool HasExtension(const std::string& path);

// Whether a value was more likely meant as a file's name than as text.
bool LooksLikePath(const std::string& value);

}  // namespace tfmini::cli
