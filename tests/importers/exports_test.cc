// Models as hubs, downloads and training scripts leave them.
#include <archive.h>
#include <archive_entry.h>

#include "tests/importers/model_testing.h"

namespace tfmini {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

auto Named(const std::string& name) { return Field(&TensorInfo::name, name); }

TEST(ObjectGraph, OffersTheFunctionsWithTheTraceThatDoesNotTrain) {
  const Model model = Model::Load(TestExport("object"));
  EXPECT_THAT(model.signatures(),
              UnorderedElementsAre(Field(&Signature::key, "__call__"), Field(&Signature::key, "__call__/1"),
                                   Field(&Signature::key, "look_up")));
  EXPECT_THAT(model.inputs(), ElementsAre(Named("features")));
  EXPECT_THAT(Affine(model, "features", "output_0"), IsAffine());
}

TEST(ObjectGraph, AnAnonymousTableIsRestored) {
  EXPECT_THAT(LookUp(Model::Load(TestExport("object"), {.signature = "look_up"})), IsLookedUp());
}

TEST(HubModule, TheUntaggedGraphIsRestoredFromParts) {
  EXPECT_THAT(Affine(Model::Load(TestExport("module"))), IsAffine());
}

TEST(TrainingCheckpoint, LoadsWithoutItsIteratorAndShowsTheNetwork) {
  const Model model = Model::Load(TestExport("training"));
  EXPECT_THAT(Affine(model, "batch"), IsAffine());
  const ModelReport report = model.Inspect();
  EXPECT_THAT(report.inputs, ElementsAre(Named("batch:0"), Named("batch:1")));
  EXPECT_EQ(report.inputs[0].shape, (Shape{-1, 3}));
  EXPECT_THAT(report.outputs, ElementsAre(Named("y:0")));
  EXPECT_THAT(report.missing_ops, IsEmpty());
  EXPECT_THAT(report.other_missing_ops, testing::Contains(Field(&Finding::op, "SaveV2")));
  EXPECT_TRUE(report.runs) << report.problem;
}

TEST(TrainingCheckpoint, ItsIteratorRunsOnceStartedAndThenEnds) {
  Session session = OneThread(Model::Load(TestExport("training")));
  EXPECT_THAT([&] { session.Run({}, {"y"}); }, ThrowsErrorWith("has not been started"));
  for (int pass = 0; pass < 2; ++pass) {
    session.Run({}, {}, {"MakeIterator"});
    for (int batch = 0; batch < 2; ++batch)
      EXPECT_THAT(session.Run({}, {"y"})[0].ToVector<float>(), ElementsAre(9.5, 11.5, 9.5, 11.5));
    EXPECT_THAT([&] { session.Run({}, {"y"}); },
                testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::kOutOfRange)));
  }
}

class Downloads : public ModelFolderTest {
 protected:
  // A member with an empty content and a link is a symbolic link.
  struct Member {
    std::string name;
    std::string content;
    std::string link = {};
  };

  static std::vector<Member> MembersOf(const std::string& model, const std::string& prefix) {
    std::vector<Member> members;
    for (const auto& entry : fs::recursive_directory_iterator(TestModel(model))) {
      if (entry.is_regular_file())
        members.push_back({prefix + entry.path().lexically_relative(TestModel(model)).string(), ReadBytes(entry)});
    }
    return members;
  }

  // The name's extension says the format.
  std::string Pack(const std::string& name, const std::vector<Member>& members) const {
    const std::unique_ptr<archive, int (*)(archive*)> out(archive_write_new(), archive_write_free);
    archive_write_set_format_filter_by_ext(out.get(), name.c_str());
    archive_write_open_filename(out.get(), Path(name).c_str());
    for (const Member& member : members) {
      const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
      archive_entry_set_pathname(entry.get(), member.name.c_str());
      archive_entry_set_mode(entry.get(), (member.link.empty() ? AE_IFREG : AE_IFLNK) | 0644);
      if (!member.link.empty()) archive_entry_set_symlink(entry.get(), member.link.c_str());
      archive_entry_set_size(entry.get(), std::ssize(member.content));
      archive_write_header(out.get(), entry.get());
      archive_write_data(out.get(), member.content.data(), member.content.size());
    }
    return Path(name);
  }
};

TEST_F(Downloads, ArchivesOpenWithTheModelAtAnyDepth) {
  for (const char* name : {"model.zip", "model.tar", "model.tar.gz"}) {
    for (const char* prefix : {"", "./", "model/3/"}) {
      const std::string path = Pack(name, MembersOf("saved_v1", prefix));
      const Model model = Model::Load(path);
      EXPECT_THAT(Affine(model), IsAffine()) << name << " " << prefix;
      EXPECT_THAT(model.files(), ElementsAre(path));
      const std::string bytes = ReadBytes(path);
      EXPECT_THAT(Affine(Model::FromBytes(bytes.data(), bytes.size())), IsAffine());
    }
  }
}

TEST_F(Downloads, AnArchiveWritesNothingOutsideItsFolder) {
  EXPECT_THAT(Refusal(Pack("up.tar", {{"../escaped", "x"}})), Says("'../escaped'", "leads outside"));
  EXPECT_THAT(Refusal(Pack("root.tar", {{Path("escaped"), "x"}})), Says("leads outside"));
  std::vector<Member> members = MembersOf("saved_v1", "");
  members.insert(members.end(), {{"door", "", Path("")}, {"door/escaped", "x"}});
  EXPECT_THAT(Affine(Model::Load(Pack("link.tar", members))), IsAffine());
  EXPECT_FALSE(fs::exists(Path("escaped")));
}

TEST_F(Downloads, ADamagedOrOversizedArchiveIsRefusedByItsOwnName) {
  for (const char* name : {"model.zip", "model.tar", "model.tar.gz"}) {
    const std::string bytes = ReadBytes(Pack(name, MembersOf("saved_v1", "")));
    EXPECT_THAT(Refusal(Path(name), {.limits = {.unpacked_bytes = 1000}}), Says(name, "unpacked_bytes"));
    EXPECT_THAT(Refusal(Write(name, bytes.substr(0, bytes.size() / 3))),
                testing::AllOf(Says(name), testing::Not(Says("tfmini-"))));
  }
}

TEST_F(Downloads, TheHighestVersionIsTaken) {
  fs::create_directories(Path("versions/9"));
  fs::copy(TestModel("saved_v2"), Path("versions/9"), fs::copy_options::recursive);
  fs::copy(TestExport("module"), Path("versions/10"), fs::copy_options::recursive);
  EXPECT_THAT(Model::Load(Path("versions")).signatures(), ElementsAre(Field(&Signature::key, "default")));
}

TEST_F(Downloads, KubernetesLinksAreFollowed) {
  fs::create_directories(Path("volume"));
  fs::copy(TestModel("saved_v1"), Path("volume/..2027_01_01"), fs::copy_options::recursive);
  fs::create_directory_symlink("..2027_01_01", Path("volume/..data"));
  for (const auto& entry : fs::directory_iterator(TestModel("saved_v1"))) {
    fs::create_symlink("..data" / entry.path().filename(), Path("volume") / entry.path().filename());
  }
  EXPECT_THAT(Affine(Model::Load(Path("volume"))), IsAffine());
}

TEST_F(Downloads, AChunkedModelIsCalledThat) {
  fs::create_directories(Path("large"));
  Write("large/saved_model.cpb", std::string("\x83\xaf\x70\xd1\x0d\x88\x4a\x3f") + std::string(56, '\0'));
  EXPECT_THAT(Refusal(Path("large")), Says("saved_model.cpb", "above 2 GiB"));
}

}  // namespace
}  // namespace tfmini
