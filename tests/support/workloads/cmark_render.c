/* Parse made-up Markdown, and render it in each of cmark's formats. */
#include "cmark-gfm.h"
#include "corpus.h"

#define PICK(table) (table)[next_random() % (sizeof(table) / sizeof *(table))]

static char *put_line(char *out) {
  static const char *starts[] = {"", "", "", "\n", "\n## ", "- ", "  - ", "1. ", "> ", "\n    ", "\n[note]: /url\n"};
  static const char *spans[][2] = {{"*", "*"},    {"**", "**"},    {"`", "`"},         {"[", "](/a \"b\")"},
                                   {"[", "][note]"}, {"<b>", "</b>"}, {"&copy; \"", "\""}, {"\\*", "--"}};
  out = stpcpy(out, PICK(starts));
  for (int words = 3 + next_random() % 10; words--; *out++ = words ? ' ' : '\n') {
    const char **span = next_random() % 5 ? NULL : PICK(spans);
    out = span ? stpcpy(put_word(stpcpy(out, span[0])), span[1]) : put_word(out);
  }
  return out;
}

static unsigned long consume(char *text) {
  unsigned long sum = checksum(text, strlen(text));
  free(text);
  return sum;
}

int main(int argc, char **argv) {
  static char text[64000];
  unsigned long sum = 0;
  for (int documents = 2 * atoi(argv[1]); documents--;) {
    char *out = text;
    while (out < text + sizeof text - 1000) out = put_line(out);
    cmark_node *tree = cmark_parse_document(text, out - text, CMARK_OPT_SMART);
    sum = sum * 31 + consume(cmark_render_html(tree, CMARK_OPT_SOURCEPOS, NULL));
    sum = sum * 31 + consume(cmark_render_commonmark(tree, CMARK_OPT_DEFAULT, 72));
    if (documents % 4 == 0) sum += consume(cmark_render_latex(tree, 0, 0)) + consume(cmark_render_xml(tree, 0));
    cmark_node_free(tree);
  }
  printf("%lx\n", sum);
  return 0;
}
