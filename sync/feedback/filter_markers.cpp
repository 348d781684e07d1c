#include "sync/feedback/filter_markers.hpp"

#include <sys/xattr.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <format>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "base/io/confinement.hpp"
#include "mail/message/delivery.hpp"

namespace chaff::feedback {
namespace {

using classify::Verdict;

constexpr const char* kMovedAttributeName = "user.chaff.moved";

std::optional<Verdict> parse_verdict_prefix(std::string_view text) {
  for (const Verdict verdict : {Verdict::spam, Verdict::ham, Verdict::unsure}) {
    if (ascii::istarts_with(text, to_string(verdict))) return verdict;
  }
  return std::nullopt;
}

}  // namespace

std::uint32_t compute_folder_id(const std::string& path) {
  const auto canonical_path =
      (std::filesystem::weakly_canonical(std::filesystem::absolute(path)) / "").parent_path();
  return std::max(static_cast<std::uint32_t>(compute_stable_hash(canonical_path.native())), 1U);
}

void mark_as_moved(const std::string& path, Verdict verdict) {
  const std::string value = std::format("{} {}", to_string(verdict), std::time(nullptr));
  ::lsetxattr(path.c_str(), kMovedAttributeName, value.data(), value.size(), 0);
}

std::optional<std::int64_t> read_move_time(const std::string& path) {
  std::array<char, 64> value{};
  const int descriptor = open_for_input(path, O_NONBLOCK);
  if (descriptor < 0 || ::fgetxattr(File(descriptor).get_descriptor(), kMovedAttributeName,
                                    value.data(), value.size() - 1) <= 0)
    return std::nullopt;
  std::string_view remaining = value.data();
  if (parse_verdict_prefix(ascii::consume_until(remaining, ' ')) != Verdict::spam)
    return std::nullopt;
  return ascii::parse_number<std::int64_t>(ascii::consume_until(remaining, ' '));
}

RecordedVerdict parse_recorded_verdict(std::string_view message) {
  mail::ExceededLimits limits;
  const std::vector<mail::Field> fields =
      mail::split_entity(message.substr(mail::get_from_line_size(message)), limits).fields;
  // The first verdict field is the most recent. Any others were already in the incoming message.
  const auto verdict_field =
      std::ranges::find_if(fields, mail::is_verdict_field, &mail::Field::name);
  if (verdict_field == fields.end()) return {};
  return {parse_verdict_prefix(verdict_field->value),
          verdict_field - fields.begin() < std::ssize(mail::get_local_delivery_fields(fields)),
          verdict_field->value.contains("basis=")};
}

}  // namespace chaff::feedback
