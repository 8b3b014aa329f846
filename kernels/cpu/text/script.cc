// UnicodeScript, from the script tables that RE2 carries.
#include <re2/re2.h>
#include <re2/set.h>

#include <unordered_map>

#include "core/code_points.h"
#include "kernels/cpu/text/register.h"

namespace tfmini {
namespace {

// The scripts of Unicode 13, in the order of ICU's UScriptCode. A dash is a code that no character has.
constexpr std::string_view kScriptNames =
    "Common Inherited Arabic Armenian Bengali Bopomofo Cherokee Coptic Cyrillic Deseret Devanagari Ethiopic Georgian "
    "Gothic Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Kannada Katakana Khmer Lao Latin Malayalam Mongolian "
    "Myanmar Ogham Old_Italic Oriya Runic Sinhala Syriac Tamil Telugu Thaana Thai Tibetan Canadian_Aboriginal Yi "
    "Tagalog Hanunoo Buhid Tagbanwa Braille Cypriot Limbu Linear_B Osmanya Shavian Tai_Le Ugaritic - Buginese "
    "Glagolitic Kharoshthi Syloti_Nagri New_Tai_Lue Tifinagh Old_Persian Balinese Batak - Brahmi Cham - - - - "
    "Egyptian_Hieroglyphs - - - Pahawh_Hmong Old_Hungarian - Javanese Kayah_Li - - Lepcha Linear_A Mandaic - "
    "Meroitic_Hieroglyphs Nko Old_Turkic Old_Permic Phags_Pa Phoenician Miao - - - - - - Vai - Cuneiform - - Carian - "
    "Tai_Tham Lycian Lydian Ol_Chiki Rejang Saurashtra SignWriting Sundanese - Meetei_Mayek Imperial_Aramaic Avestan "
    "Chakma - Kaithi Manichaean Inscriptional_Pahlavi Psalter_Pahlavi - Inscriptional_Parthian Samaritan Tai_Viet - - "
    "Bamum Lisu - Old_South_Arabian Bassa_Vah Duployan Elbasan Grantha - - Mende_Kikakui Meroitic_Cursive "
    "Old_North_Arabian Nabataean Palmyrene Khudawadi Warang_Citi - - Mro Nushu Sharada Sora_Sompeng Takri Tangut - "
    "Anatolian_Hieroglyphs Khojki Tirhuta Caucasian_Albanian Mahajani Ahom Hatran Modi Multani Pau_Cin_Hau Siddham "
    "Adlam Bhaiksuki Marchen Newa Osage - - - Masaram_Gondi Soyombo Zanabazar_Square Dogra Gunjala_Gondi Makasar "
    "Medefaidrin Hanifi_Rohingya Sogdian Old_Sogdian Elymaic Nyiakeng_Puachue_Hmong Nandinagari Wancho Chorasmian "
    "Dives_Akuru Khitan_Small_Script Yezidi ";
constexpr int32_t kUnknownScript = 103;
constexpr int32_t kInvalidScript = -1;

class UnicodeScript : public Kernel {
 public:
  explicit UnicodeScript(const NodeView& /*node*/) : patterns_(RE2::Quiet, RE2::ANCHOR_BOTH) {
    std::string_view rest = kScriptNames;
    for (int32_t script = 0; !rest.empty(); ++script) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      rest.remove_prefix(name.size() + 1);
      if (name != "-" && patterns_.Add(fmt::format("\\p{{{}}}", name), nullptr) >= 0) scripts_.push_back(script);
    }
    if (!patterns_.Compile()) Fail(ErrorCode::kResourceExhausted, "out of memory for the table of scripts");
  }

  void Run(KernelContext& context) override {
    const Tensor& codes = context.input(0);
    int32_t* out = context.Allocate(0, codes.shape()).data<int32_t>();
    for (int64_t i = 0; i < codes.size(); ++i) out[i] = ScriptOf(codes.data<int32_t>()[i]);
  }

 private:
  int32_t ScriptOf(int32_t code) {
    if (code < 0 || code > kLastCodePoint) return kInvalidScript;
    if (IsSurrogate(code)) return kUnknownScript;
    if (const auto found = known_.find(code); found != known_.end()) return found->second;
    std::string text;
    AppendCodePoint(code, Encoding::kUtf8, text);
    std::vector<int> matches;
    return patterns_.Match(text, &matches) ? known_[code] = scripts_[matches[0]] : kUnknownScript;
  }

  RE2::Set patterns_;
  std::vector<int32_t> scripts_;  // For each pattern.
  std::unordered_map<int32_t, int32_t> known_;
};

}  // namespace

void RegisterScriptKernels(KernelTable& kernels) {
  kernels.Add<UnicodeScript>("UnicodeScript",
                             {.limits = "characters added since Unicode 13 follow the version of the system's RE2"});
}

}  // namespace tfmini
