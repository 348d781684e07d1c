#pragma once

// Output that several commands share.

#include <string_view>

#include "apps/options/arguments.hpp"
#include "base/formats/json.hpp"
#include "base/io/output.hpp"
#include "engine/inference/classification_result.hpp"
#include "engine/training/train.hpp"

namespace chaff::console {

JsonObject result_to_json(std::string_view source, const inference::ClassificationResult& result);

/// Prints `json` under --json, and otherwise `text`.
void print_result(const options::Arguments& arguments, Output& output, const JsonObject& json,
                  std::string_view text);

/// Prints "PREFIX 3 spam and 4 ham", or `json` with those counts added.
void print_totals(const options::Arguments& arguments, Output& output, std::string_view prefix,
                  const Totals& totals, JsonObject json = {});

/// Prints what a dry run would have learned.
void print_plan_summary(const options::Arguments& arguments, Output& output,
                        const training::TrainReport& report, std::int64_t waiting_count);

void print_train_report(const options::Arguments& arguments, Output& output,
                        const training::TrainReport& report,
                        std::optional<std::int64_t> waiting_count = {}, JsonObject json = {});

}  // namespace chaff::console
