#include "sync/imap/login.hpp"

#include <openssl/evp.h>

#include <format>

#include "sync/imap/errors.hpp"

namespace chaff::imap {
namespace {

std::string encode_base64(std::string_view bytes) {
  std::string encoded(bytes.size() * 4 / 3 + 4, '\0');
  encoded.resize(static_cast<std::size_t>(EVP_EncodeBlock(
      reinterpret_cast<unsigned char*>(encoded.data()),
      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()))));
  return encoded;
}

// A server that rejects the token sends the reason as a SASL challenge, and waits for an empty
// response to it.
Command make_oauth_login_command(const Session& session, const std::string& token) {
  const std::string& user = session.get_url().user;
  if (session.has_capability("auth=xoauth2")) {
    return {.text = "AUTHENTICATE XOAUTH2",
            .continuations = {
                encode_base64(std::format("user={}\1auth=Bearer {}\1\1", user, token)), ""}};
  }
  if (!session.has_capability("auth=oauthbearer"))
    throw AuthenticationError("the server does not support OAuth authentication; omit --oauth");
  std::string escaped_user;  // Escaped per RFC 5801 section 4.
  for (const char c : user) escaped_user += c == ',' ? "=2C" : c == '=' ? "=3D" : std::string(1, c);
  return {.text = "AUTHENTICATE OAUTHBEARER",
          .continuations = {encode_base64(std::format(
                                "n,a={},\1host={}\1port={}\1auth=Bearer {}\1\1", escaped_user,
                                session.get_url().host, session.get_url().port, token)),
                            encode_base64("\1")}};
}

Command make_password_login_command(const Session& session, const std::string& password) {
  const std::string& user = session.get_url().user;
  if (session.has_capability("auth=plain"))
    return {.text = "AUTHENTICATE PLAIN",
            .continuations = {encode_base64('\0' + user + '\0' + password)}};
  if (session.has_capability("logindisabled"))
    throw AuthenticationError("the server does not support password authentication; try --oauth");
  if (ascii::is_all_ascii(user + password))
    return {std::format("LOGIN {} {}", imap::quote_string(user), imap::quote_string(password))};
  return {.text = std::format("LOGIN {{{}}}", user.size()),
          .continuations = {std::format("{} {{{}}}", user, password.size()), password}};
}

}  // namespace

void log_in(Session& session, SecretKind kind, const std::string& secret) {
  Command command = kind == SecretKind::oauth_token ? make_oauth_login_command(session, secret)
                                                    : make_password_login_command(session, secret);
  session.add_redacted_secret(secret);
  session.add_redacted_secret(imap::quote_string(secret));
  if (!command.continuations.empty()) session.add_redacted_secret(command.continuations.front());
  bool is_temporary = false;
  command.on_response = [&](const Response& response) {
    // RFC 5530 section 3.
    for (const char* code : {"UNAVAILABLE", "INUSE", "LIMIT", "SERVERBUG"})
      is_temporary = is_temporary || response.has_code(code);
    // Gmail and Outlook report temporary failures with these phrases, and no response code.
    for (const char* phrase : {"too many simultaneous", "authenticated but not connected"})
      is_temporary = is_temporary || ascii::ifind(response.text, phrase) != ascii::npos;
  };
  try {
    session.refresh_capabilities([&] { session.run_command(command); });
  } catch (const CommandRejectedError& error) {
    if (is_temporary)
      throw ConnectionError(std::format("temporary login failure: {}", error.what()));
    throw AuthenticationError(std::format("the server refused the login: {}", error.what()));
  }
}

}  // namespace chaff::imap
