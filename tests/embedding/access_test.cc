#include <sys/stat.h>

#include "importers/import.h"
#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

namespace fs = std::filesystem;

// The graph in "model/" reads whatever file it is fed.
class Access : public ModelFolderTest {
 protected:
  void SetUp() override {
    ModelFolderTest::SetUp();
    fs::create_directories(Path("model/assets"));
    GraphBuilder graph;
    graph.Add("text", "ReadFile", {graph.Input("path", DType::kString)});
    Write("model/graph.pb", ExportGraphDef(graph.def));
    Write("secret", "cherry\n");
  }

  // The file's text, or the refusal.
  std::string Read(const std::string& name, const LoadOptions& options = {}) const {
    try {
      const Model model = Model::Load(Path("model/graph.pb"), options);
      return *RunModel(model, {{"path", Tensor::Scalar(Path(name))}}, {"text"}).outputs[0].data<std::string>();
    } catch (const Error& error) {
      return error.what();
    }
  }

  // Leaves a link in the file's place.
  void MoveBehindLink(const std::string& name, const std::string& to) const {
    fs::rename(Path(name), Path(to));
    fs::create_symlink(Path(to), Path(name));
  }

  static auto IsDenied() { return Says("may read only", "LoadOptions::allow_read"); }
};

TEST_F(Access, AGraphReadsItsAssetsAlone) {
  for (const char* name : {"model/assets/a", "model/neighbour", "model/assets.old"}) Write(name, "text");
  EXPECT_EQ(Read("model/assets/a"), "text");
  for (const char* name : {"secret", "model/assets/../../secret", "model/neighbour", "model/assets.old", "absent"}) {
    EXPECT_THAT(Read(name), IsDenied()) << name;
  }
  EXPECT_THAT(Read(std::string("secret\0/../model/assets/a", 25)), Says("asks to read"));
}

TEST_F(Access, AListedAssetStaysAsItWasLoaded) {
  Write("model/assets/note", "first");
  const Model model = Model::Load(Write("model/saved_model.pbtxt", R"(meta_graphs {
    graph_def {
      node { name: 'path' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }
      node { name: 'text' op: 'ReadFile' input: 'path' }
    }
    asset_file_def { tensor_info { name: 'path:0' } filename: 'note' }
  })"));
  Write("model/assets/note", "second");
  EXPECT_EQ(*RunModel(model, {}, {"text"}).outputs[0].data<std::string>(), "first");
  fs::remove_all(Path("model"));
  EXPECT_EQ(*RunModel(model, {}, {"text"}).outputs[0].data<std::string>(), "first");
}

TEST_F(Access, TheCallerMayAllowAFileOrAFolder) {
  Write("secret.old", "text");
  EXPECT_EQ(Read("secret", {.allow_read = {Path("secret")}}), "cherry\n");
  EXPECT_THAT(Read("secret.old", {.allow_read = {Path("secret")}}), IsDenied());
  EXPECT_EQ(Read("secret.old", {.allow_read = {Path("")}}), "text");
  EXPECT_THAT(Read("secret", {.allow_read = {""}}), IsDenied());
}

TEST_F(Access, LinksLeadNowhereElse) {
  fs::create_symlink(Path("secret"), Path("model/assets/file"));
  fs::create_directory_symlink(Path("model"), Path("model/assets/folder"));
  EXPECT_THAT(Read("model/assets/file"), IsDenied());
  EXPECT_THAT(Read("model/assets/folder/../secret"), IsDenied());
  fs::remove_all(Path("model/assets"));
  fs::create_directory_symlink(Path(""), Path("model/assets"));
  EXPECT_THAT(Read("model/assets/secret"), IsDenied());
}

TEST_F(Access, APipeIsNotOpened) {
  ASSERT_EQ(mkfifo(Path("model/assets/pipe").c_str(), 0600), 0);
  EXPECT_THAT(Read("model/assets/pipe"), Says("no regular file"));
}

TEST_F(Access, AVocabularyIsNeitherHiddenNorInAnotherFolder) {
  const std::string graph = ReadBytes(Copy("table") + "/frozen.pb");
  fs::create_directory(Path("table/docs"));
  fs::create_symlink(Path("secret"), Path("table/words.lnk"));
  for (const std::string name : {".password", "docs/list", "words.lnk"}) {
    if (!fs::exists(Path("table/" + name))) Write("table/" + name, "apple\nbanana\ncherry\n");
    const std::string path = Write("table/other.pb", Replaced(graph, "words.txt", name));
    EXPECT_THAT(Warnings(Model::Load(path)), IsDenied()) << name;
    EXPECT_EQ(Warnings(Model::Load(path, {.allow_read = {Path("")}})), "") << name;
  }
}

TEST_F(Access, AnAssetListNamesNothingOutside) {
  const std::string saved = ReadBytes(Copy("saved_v1") + "/saved_model.pb");
  Write("abc", "cherry\n");
  Write("saved_v1/saved_model.pb", Replaced(saved, "words.txt", "../../abc"));
  EXPECT_THAT(Refusal(Path("saved_v1")), IsDenied());
}

TEST_F(Access, ACheckpointBehindLinksNeedsTheCallersWord) {
  for (const std::string name : {"model.ckpt-7.index", "model.ckpt-7.data-00000-of-00001"}) {
    const std::string folder = Copy("v2");
    MoveBehindLink("v2/" + name, name);
    EXPECT_THAT(Refusal(folder), IsDenied());
    EXPECT_THAT(Affine(Model::Load(folder, {.allow_read = {Path(name)}})), IsAffine());
    EXPECT_THAT(Affine(Model::Load(folder, {.checkpoint = folder + "/model.ckpt-7"})), IsAffine());
    fs::remove_all(folder);
  }
}

TEST_F(Access, ACheckpointListNamesNothingOutside) {
  const std::string other = Copy("doubled");
  fs::create_directory(Path("model/run"));
  fs::copy(other + "/model.ckpt.meta", Path("model/run/model.ckpt.meta"));
  for (const std::string& listed : {other + "/model.ckpt", std::string("../../doubled/model.ckpt")}) {
    Write("model/run/checkpoint", "model_checkpoint_path: \"" + listed + "\"\n");
    EXPECT_THAT(Warnings(Model::Load(Path("model/run"))), Says("need a checkpoint"));
  }
}

TEST_F(Access, AModelOfLinksIntoACacheLoads) {
  const std::string folder = Copy("saved_v2");
  fs::create_directory(Path("blobs"));
  int count = 0;
  for (const std::string name :
       {"saved_model.pb", "assets/words.txt", "variables/variables.index", "variables/variables.data-00000-of-00001"}) {
    MoveBehindLink("saved_v2/" + name, "blobs/" + std::to_string(count++));
  }
  EXPECT_EQ(Warnings(Model::Load(folder)), "");
  fs::create_directory_symlink(folder, Path("latest"));
  EXPECT_EQ(Warnings(Model::Load(Path("latest"))), "");
}

TEST_F(Access, AGraphWritesAndStartsNothing) {
  GraphBuilder graph;
  const std::string path = graph.Const(Tensor::Scalar(Path("written")));
  const std::string names = graph.Const(Tensor::From<std::string>({1}, {""}));
  graph.Add("write", "WriteFile", {path, path});
  graph.Add("save", "SaveV2", {path, names, names, path});
  graph.Add("python", "PyFunc", {path}, {{"token", Attr::String("f")}, {"Tout", Attr::Types({kFloat})}});
  graph.Add("print", "PrintV2", {path}, {{"output_stream", Attr::String("file://" + Path("written"))}});
  const int64_t files = FileCount();
  Session session = OneThread(graph.Load({.allow_read = {Path("")}}));
  for (const char* node : {"write", "save", "python"}) {
    EXPECT_THAT(ErrorOf([&] { session.Run({}, {}, {node}); }), Says("no kernel")) << node;
  }
  session.Run({}, {}, {"print"});
  EXPECT_EQ(FileCount(), files);
}

}  // namespace
}  // namespace tfmini::test
