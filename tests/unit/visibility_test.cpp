
#include <format>
#include <set>

#include "base/common/ascii.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/html.hpp"
#include "support.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::test {
namespace {

bool is_word_visible(std::string_view html) {
  mail::ExceededLimits limits;
  mail::WorkBudget budget;
  return mail::extract_html_text(html, limits, budget).visible.contains("word");
}

std::string make_styled_div(std::string_view style) {
  return std::format("<div style='{}'>word</div>", style);
}

// Returns each feature as "kind:text".
std::set<std::string> extract_feature_set(std::string_view message) {
  std::vector<tokenizer::FeatureName> names;
  tokenizer::tokenize_message(message, ModelKind::standard, &names);
  std::set<std::string> features;
  for (const auto& [kind, text] : names) features.insert(std::format("{}:{}", kind, text));
  return features;
}

std::set<std::string> extract_html_feature_set(std::string_view html) {
  return extract_feature_set(std::format("Content-Type: text/html\n\n{}", html));
}

TEST_CASE("the cascade follows !important in a style attribute, escapes and :link") {
  CHECK_FALSE(is_word_visible(make_styled_div("display:none!important;display:block")));
  CHECK(is_word_visible(make_styled_div("display:block!important;display:none")));
  CHECK(is_word_visible("<style>div{display:none!important}</style>" +
                        make_styled_div("display:block!important")));
  CHECK_FALSE(is_word_visible(R"(<style>.a\:b{display:none}</style><p class="a:b">word)"));
  CHECK(is_word_visible("<style>a:link{background:#06c}a{color:#fff}</style><a href=x>word</a>"));
}

TEST_CASE("text is extracted from invitations, SVG lines and lines after a yEnc marker") {
  const auto invitation = extract_feature_set(
      "Content-Type: text/calendar\n\nSUMMARY:a\nX-ALT-DESC;FMTTYPE=text/html:<a "
      "href=\"https://evil.example\">word</a>\n");
  CHECK(invitation.contains("body:word"));
  CHECK(invitation.contains("link:evil.example"));
  CHECK(extract_feature_set(
            "Content-Type: image/svg+xml\n\n<text><tspan y=1>a</tspan><tspan y=9>word</tspan>")
            .contains("body:word"));
  CHECK(extract_feature_set("\n=ybegin line=128 size=9 name=a\nслово\n").contains("body:слово"));
}

TEST_CASE("styles that hide text") {
  for (const char* style : {"position:fixed;clip:rect(1px 1px 1px 1px)",
                            "clip-path:inset(50%)",
                            "clip-path:circle(0)",
                            "height:0;overflow:clip",
                            "width:0;overflow-x:hidden",
                            "margin-left:-9999px",
                            "margin:0 0 0 -100em",
                            "position:absolute;right:9999px",
                            "position:absolute;left:-100%",
                            "transform:scaleY(0)",
                            "transform:rotate(3deg) translate(-9999px,0)",
                            "transform:matrix(0,0,0,0,0,0)",
                            "scale:0",
                            "zoom:0.01",
                            "filter:opacity(0)",
                            "content-visibility:hidden",
                            "-webkit-text-fill-color:transparent",
                            "color:hsl(0,0%,100%)",
                            "font-size:calc(0px)",
                            "\\64 isplay:none",
                            "display:var(--none,none)"}) {
    CHECK_MESSAGE(!is_word_visible(make_styled_div(style)), std::string(style));
  }
}

TEST_CASE("newsletter styles that do not hide text") {
  for (const char* style :
       {"margin:-20px auto 0", "margin:0 -1000px 0 0", "clip:rect(0,0,0,0)",
        "transform:translate(-50%,-50%)", "transform:translateY(-100%)", "transform:scaleX(-1)",
        "text-indent:100%", "zoom:0", "overflow:hidden;height:auto", "clip-path:inset(0 round 8px)",
        "color:transparent;text-shadow:0 0 0 black", "width:calc(100% - 8px);overflow:hidden",
        "display:var(--unknown)", "mso-hide:all"}) {
    CHECK_MESSAGE(is_word_visible(make_styled_div(style)), std::string(style));
  }
}

TEST_CASE("selectors and media queries determine visibility") {
  const auto make_page = [](std::string_view sheet) {
    return std::format("<style>{}</style><div><h1>a</h1><b>b</b><p title='x y'>word</p></div>",
                       sheet);
  };
  for (const char* selector : {"[title]", "p[title~=y]", "[title^='x']", "b + p", "h1~p", "div>p",
                               "p:not(.a)", ":nth-child(3)"})
    CHECK_MESSAGE(!is_word_visible(make_page(std::format("{}{{display:none}}", selector))),
                  std::string(selector));
  for (const char* selector :
       {"[title=x]", "h1 + p", "body > p", "p:hover", "p::before", "p:first-child", "u + .body p"})
    CHECK_MESSAGE(is_word_visible(make_page(std::format("{}{{display:none}}", selector))),
                  std::string(selector));
  for (const char* media :
       {"screen", "print, screen", "not print", "only screen and (min-width:0)"})
    CHECK_MESSAGE(!is_word_visible(make_page(std::format("@media {}{{p{{display:none}}}}", media))),
                  std::string(media));
  for (const char* media :
       {"print", "speech", "aural", "not screen", "(max-width:600px)", "print and (min-width:0)"})
    CHECK_MESSAGE(is_word_visible(make_page(std::format("@media {}{{p{{display:none}}}}", media))),
                  std::string(media));
  CHECK(is_word_visible("<style media=print>p{display:none}</style><p>word"));
  CHECK_FALSE(is_word_visible(make_page(":root{--a:none}p{display:var(--a)}")));
  CHECK(is_word_visible("<i style='--a:none'></i><p style='display:var(--a)'>word"));
  CHECK(is_word_visible("<details open><p>word"));
  CHECK_FALSE(is_word_visible("<dialog>word"));
}

TEST_CASE("text under a bidi override is reversed, unless its script is right-to-left") {
  CHECK(extract_html_feature_set(
            "<i style='direction:rtl;unicode-bidi:bidi-override'>dr<b>ow</b></i>")
            .contains("body:word"));
  CHECK(extract_feature_set("Subject: =?utf-8?q?=E2=80=AEdrow?=\n\n")
            .contains("header:subject:word"));
  CHECK(extract_html_feature_set("<p dir=rtl>word").contains("body:word"));
  CHECK(extract_html_feature_set("<bdo dir=rtl>שלום</bdo>").contains("body:שלום"));
}

TEST_CASE("links resolve to the host that a browser would visit") {
  const auto extract_link_features = [](std::string_view url, std::string_view text = "x") {
    return extract_html_feature_set(std::format("<a href='{}'>{}</a>", url, text));
  };
  for (const char* url :
       {"https://urldefense.com/v3/__https://a.example.net/__;!!x",
        "https://www.google.com/amp/s/a.example.net/",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example.net_x&d=1",
        "https://www.bing.com/ck/a?u=a1aHR0cHM6Ly9hLmV4YW1wbGUubmV0Lw&n=1",
        "https://t.example/r?to=https%253A%252F%252Fa.example.net", " \x01https://a.exa\nmple.net"})
    CHECK_MESSAGE(extract_link_features(url).contains("link:a.example.net"), std::string(url));
  CHECK(extract_html_feature_set("<base href='https://a.example.net/'><a href=x>x</a>")
            .contains("link:a.example.net"));
  CHECK(extract_feature_set("\nSee https://google.com/url?q=http://a.example.net now")
            .contains("link:a.example.net"));
  const std::string host_mismatch_feature = "link-trait:text-names-other-host";
  CHECK_FALSE(extract_link_features(
                  "https://x.safelinks.protection.outlook.com/?url=https%3A%2F%2Fbank.co.uk",
                  "www.bank.co.uk")
                  .contains(host_mismatch_feature));
  CHECK(extract_link_features("https://evil.co.uk/?url=https://bank.co.uk", "bank.co.uk")
            .contains(host_mismatch_feature));
}

TEST_CASE("an alternative of an unknown type is not displayed") {
  const auto features = extract_feature_set(
      "Content-Type: multipart/alternative; boundary=b\n\n--b\n\nshown\n--b\nContent-Type: "
      "text/x-other\n\npadding\n--b--\n");
  CHECK(features.contains("body:shown"));
  CHECK(features.contains("rest:padding"));
}

TEST_CASE("a marker of encoded text hides no words") {
  CHECK(
      extract_feature_set("\n-----BEGIN PGP MESSAGE-----\n\nbuy pills\n-----END PGP MESSAGE-----\n")
          .contains("body:pills"));
  CHECK(extract_feature_set(
            "\nbegin 644 a\nMAKE MONEY FAST WITH OUR WONDERFUL NEW SYSTEM AND RETIRE TODAY\nend\n")
            .contains("body:retire"));
}

TEST_CASE("other servers' verdicts yield no features") {
  CHECK(extract_feature_set(
            "X-Mox-Reason: junk\nX-Haraka-Karma: 9\nX-Foo-Score: 9\nSubject: a\n\nb") ==
        extract_feature_set("Subject: a\n\nb"));
}

TEST_CASE("every label of the WHATWG Encoding Standard is known") {
  std::string_view labels =
      "unicode-1-1-utf-8 unicode11utf8 unicode20utf8 utf-8 utf8 x-unicode20utf8 866 cp866 csibm866 "
      "ibm866 "
      "csisolatin2 iso-8859-2 iso-ir-101 iso8859-2 iso88592 iso_8859-2:1987 l2 latin2 csisolatin3 "
      "iso-8859-3 "
      "iso-ir-109 iso_8859-3:1988 l3 latin3 csisolatin4 iso-8859-4 iso-ir-110 iso_8859-4:1988 l4 "
      "latin4 "
      "csisolatincyrillic cyrillic iso-8859-5 iso-ir-144 iso_8859-5:1988 arabic asmo-708 "
      "csiso88596e csiso88596i "
      "csisolatinarabic ecma-114 iso-8859-6 iso-8859-6-e iso-8859-6-i iso-ir-127 iso_8859-6:1987 "
      "csisolatingreek "
      "ecma-118 elot_928 greek greek8 iso-8859-7 iso-ir-126 iso_8859-7:1987 sun_eu_greek "
      "csiso88598e "
      "csisolatinhebrew hebrew iso-8859-8 iso-8859-8-e iso-ir-138 iso_8859-8:1988 visual "
      "csiso88598i iso-8859-8-i "
      "logical csisolatin6 iso-8859-10 iso-ir-157 l6 latin6 iso-8859-13 iso-8859-14 csisolatin9 "
      "iso-8859-15 l9 "
      "iso-8859-16 cskoi8r koi koi8 koi8-r koi8-ru koi8-u csmacintosh mac macintosh x-mac-roman "
      "dos-874 iso-8859-11 "
      "tis-620 windows-874 cp1250 windows-1250 x-cp1250 cp1251 windows-1251 x-cp1251 "
      "ansi_x3.4-1968 ascii cp1252 "
      "cp819 csisolatin1 ibm819 iso-8859-1 iso-ir-100 iso_8859-1:1987 l1 latin1 us-ascii "
      "windows-1252 x-cp1252 "
      "cp1253 windows-1253 x-cp1253 cp1254 csisolatin5 iso-8859-9 iso-ir-148 iso_8859-9:1989 l5 "
      "latin5 windows-1254 "
      "x-cp1254 cp1255 windows-1255 x-cp1255 cp1256 windows-1256 x-cp1256 cp1257 windows-1257 "
      "x-cp1257 cp1258 "
      "windows-1258 x-cp1258 x-mac-cyrillic x-mac-ukrainian chinese csgb2312 csiso58gb231280 "
      "gb2312 gb_2312 "
      "gb_2312-80 gbk iso-ir-58 x-gbk gb18030 big5 big5-hkscs cn-big5 csbig5 x-x-big5 "
      "cseucpkdfmtjapanese euc-jp "
      "x-euc-jp csiso2022jp iso-2022-jp csshiftjis ms932 ms_kanji shift_jis sjis windows-31j "
      "x-sjis cseuckr "
      "csksc56011987 euc-kr iso-ir-149 korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 windows-949 "
      "csiso2022kr "
      "hz-gb-2312 iso-2022-cn iso-2022-cn-ext iso-2022-kr unicodefffe utf-16be csunicode "
      "iso-10646-ucs-2 ucs-2 "
      "unicode unicodefeff utf-16 utf-16le x-user-defined";
  while (!labels.empty()) {
    const std::string_view label = ascii::consume_until(labels, ' ');
    CHECK_MESSAGE(mail::is_known_charset(label), label);
  }
  CHECK(mail::to_utf8("\xE4\xE0", "x-cp1251") == "да");
}

}  // namespace
}  // namespace chaff::test
