#include "mail/message/html.hpp"

#include "support.hpp"

namespace chaff::test {
namespace {

// Returns "VISIBLE WORDS | HIDDEN WORDS ".
std::string extract_html_words(std::string_view html) {
  mail::ExceededLimits limits;
  mail::WorkBudget budget;
  const mail::HtmlText text = mail::extract_html_text(html, limits, budget);
  return extract_words(text.visible) + "| " + extract_words(text.hidden);
}

TEST_CASE("only block tags separate words") {
  CHECK(extract_html_words("a<p>b</p>c<br>d<td>e<td>f") == "a b c d e f | ");
  CHECK(extract_html_words("a<x:y>b</nothing>c<!-->d<?pi?>e</div>f") == "abcdef | ");
  CHECK(extract_html_words("<title>t</title><SCRIPT>x</script >a<b") == "a | ");
  CHECK(extract_html_words("<title>never closed <b>shown") == "never closed shown | ");
}

TEST_CASE("all character references are decoded") {
  CHECK(extract_html_words("&Eacute;t&eacute &fjlig;ord &Afr;&notit; a&nbsp;b &bogus;") ==
        "été fjord a it a b bogus | ");
  CHECK(extract_html_words("a&#0;b&#xD800;c&#99999999999;d") == "a b c d | ");
}

TEST_CASE("hidden text is separated from visible text") {
  for (const char* style :
       {"display:none", "DISPLAY : None !important", "visibility:hidden", "opacity:0",
        "font-size:1px", "font:0/0 a", "color:#fff", "color:rgb(254, 254, 254)",
        "color:transparent", "color:red;background:#f00", "height:0;overflow:hidden",
        "position:absolute;left:-9999px", "text-indent:-100em", "display:/**/none",
        "display&#58;none"}) {
    CAPTURE(style);
    CHECK(extract_html_words(std::string("a <div style='") + style + "'>x <b>y</b></div> b") ==
          "a b | x y ");
  }
  CHECK(extract_html_words("<style>.k, #i {display: none}</style><p class='j k'>x<p id=i>y<p>a") ==
        "a | x y ");
  CHECK(extract_html_words("<body bgcolor=black><font color=#000000>x</font><font color=white>a") ==
        "a | x ");
  CHECK(extract_html_words("<table><tr><td hidden>x<td>a</table><img width=1 alt=y>") ==
        "a | x y ");
  CHECK(extract_html_words("a<div style='display:none'>x</div>b") == "ab | x ");
}

TEST_CASE("style sheets hide text by the rules of the cascade") {
  for (const char* html :
       {"<style>.j .k {display:none}</style><div class=j><p class=k>x</div><p class=k>a",
        "<style>p>b.j.k {display:none}</style><p><b class='k j'>x</b><b class=j>a",
        "<style>@media screen {.k {display:none}}</style><p class=k>x<p>a",
        "<p class=k>x<p>a<style>.k {display:none}</style>",
        "<style>#i {display:none} p {display:block}</style><p id=i>x<p>a",
        "<style>a:hover, .j .k {background:red}</style><p style=color:white>x<p>a"}) {
    CAPTURE(html);
    CHECK(extract_html_words(html) == "a | x ");
  }
  std::string unclosed = "<div hidden>x";
  for (int i = 0; i < 600; ++i) unclosed += "<span>";
  CHECK(extract_html_words(unclosed + "</div>a") == "a | x ");
}

TEST_CASE("ordinary layout is not detected as hidden text") {
  for (const char* html :
       {"<td bgcolor='#036'><a style='color:#fff'>a</a>",
        "<td background=x.png><font color=white>a",
        "<div style='background:url(x.png);background-color:#fff;color:#fff'>a",
        "<style>.b {background: navy}</style><a class=b style='color:white'>a",
        "<style>td > a {background: navy}</style><td><a style='color:white'>a",
        "<style>html {background: #111}</style><p style='color:#fff'>a",
        "<style>q.k {display: none}</style><p class=k>a",
        "<style>.k {display: block !important}</style><p class=k style='display:none'>a",
        "<style>div p {color: #000} body {color: #fff}</style><div><p>a",
        "<style>.m {display:none} @media (max-width:9em) {.m {display:block}}</style><p class=m>a",
        "<style>@media (max-width: 9em) {.m {display: none}}</style><p class=m>a",
        "<div style='font-size:0'><img alt=a>", "<div style='font-size:0'><font size=2>a",
        "<div style='visibility:hidden'><b style='visibility:visible'>a", "<div style='height:0'>a",
        "<p style='opacity:0.8;font-size:.9em;line-height:0'>a",
        "<!--[if !mso]><!-->a<!--<![endif]-->"}) {
    CAPTURE(html);
    CHECK(extract_html_words(html) == "a | ");
  }
}

}  // namespace
}  // namespace chaff::test
