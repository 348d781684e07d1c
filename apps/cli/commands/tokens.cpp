
#include <format>
#include <string>
#include <vector>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/utf8.hpp"
#include "engine/inference/item_features.hpp"
#include "engine/inference/store_reader.hpp"
#include "tokenizer/tally_features.hpp"

namespace chaff::cli {
namespace {

using namespace options;

ModelKind resolve_model_kind(const Arguments& arguments) {
  if (const auto requested_model = get_model(arguments)) return requested_model->kind;
  const std::string path = find_store_path(arguments);
  return store::path_exists(path) ? inference::StoreReader(path).get_state()->model.kind
                                  : ModelKind::standard;
}

int run_tokens(const Arguments& arguments, Output& output) {
  const ModelKind kind = resolve_model_kind(arguments);
  const bool is_json = arguments.get_flag(kJson);
  for_each_input_item(arguments, [&](const mailbox::Item& item) {
    std::vector<tokenizer::FeatureName> feature_names;
    console::warn_if_truncated(item.name,
                               inference::tokenize_item(item, kind, &feature_names).limits);
    for (const auto& [feature_kind, text] : feature_names) {
      if (feature_kind == tokenizer::kTallyKindName) continue;
      output.write_line(is_json ? JsonObject()
                                      .add("source", item.name)
                                      .add("kind", feature_kind)
                                      .add("text", text)
                                      .serialize()
                                : utf8::escape_for_terminal(feature_kind) + '\t' +
                                      utf8::escape_for_terminal(text));
    }
    if (item.kind == mailbox::ItemKind::row && !is_json) output.write_line("");
  });
  return EX_OK;
}

}  // namespace

Command make_tokens_command() {
  return {{"tokens", "[FILE]", "List a message's features",
           "Each line has a feature's kind, a tab and its text; an empty line ends each row of a "
           "table. The model is the store's, if there is a store.",
           append_table_options({&kModel}), "chaff tokens message.eml"},
          run_tokens};
}

}  // namespace chaff::cli
