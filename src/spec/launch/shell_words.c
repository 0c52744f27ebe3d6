#include "spec/launch/shell_words.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r"

struct splitter {
    const struct node *node;
    const char *at;
    struct buf word;
    bool in_word; /* true even for an empty word in quotes */
    struct strlist *words;
    struct strlist *warnings;
};

static void splitter_free(struct splitter *splitter)
{
    buf_free(&splitter->word);
}
DEFINE_AUTO_STRUCT(struct splitter, splitter_free)

size_t shell_words_name_len(const char *text)
{
    size_t len = 0;
    while (isalnum((unsigned char)text[len]) || text[len] == '_')
        len++;
    return isdigit((unsigned char)*text) ? 0 : len;
}

static void consume(struct splitter *splitter)
{
    buf_addc(&splitter->word, *splitter->at++);
    splitter->in_word = true;
}

static void end_word(struct splitter *splitter)
{
    if (splitter->in_word)
        strlist_push(splitter->words, buf_steal(&splitter->word));
    splitter->in_word = false;
}

static void consume_escaped(struct splitter *splitter)
{
    splitter->at++;
    if (*splitter->at == '\n') {
        splitter->at++;
        return;
    }
    if (text_after(splitter->at, "${"))
        buf_addc(&splitter->word, '$');
    consume(splitter);
}

/* What follows -c or -lc is a program, in which a $ may well mean something. */
static void warn_of_variable(const struct splitter *splitter)
{
    const struct strlist *words = splitter->words;
    int len = *splitter->at == '$' ? (int)MIN(shell_words_name_len(splitter->at + 1), 64) : 0;
    const char *before = words->len > 0 ? words->items[words->len - 1] : "";
    bool is_program = *before == '-' && before[strlen(before) - 1] == 'c' && before[1] != '-';
    if (len > 0 && !is_program)
        node_warn(splitter->warnings, splitter->node,
                  "$%.*s is passed as written, since no shell runs this; use a ${placeholder}, "
                  "${envvar:%.*s} or `script`",
                  len, splitter->at + 1, len, splitter->at + 1);
}

static int consume_quoted(struct splitter *splitter, struct error *err)
{
    char quote = *splitter->at++;
    splitter->in_word = true;
    while (*splitter->at != quote) {
        const char *at = splitter->at;
        if (*at == '\0')
            return node_error(err, splitter->node,
                              "a %c is never closed; close it, or put a backslash before it",
                              quote);
        if (quote == '"' && *at == '\\' && at[1] && strchr("\"\\$`\n", at[1])) {
            consume_escaped(splitter);
            continue;
        }
        if (quote == '"')
            warn_of_variable(splitter);
        consume(splitter);
    }
    splitter->at++;
    return 0;
}

/* To a shell a new line is a new command. One that is indented, or starts with a flag or a
 * placeholder, is plainly not meant as one. */
static int consume_newline(struct splitter *splitter, struct error *err)
{
    end_word(splitter);
    const char *line = ++splitter->at;
    if (splitter->words->len == 0 || !*line || strchr(BLANKS "\n#-", *line) ||
        text_after(line, "${"))
        return 0;
    return node_error(err, splitter->node,
                      "\"%.*s\" would be a second command; end the line before it with a "
                      "backslash, or use `script` for several",
                      (int)MIN(strcspn(line, "\n"), 64), line);
}

static int consume_backslash(struct splitter *splitter, struct error *err)
{
    if (splitter->at[1] == '\0')
        return node_error(err, splitter->node, "ends with a backslash; remove it");
    /* YAML folds a backslash and a new line into a backslash and a space. */
    if (!splitter->in_word &&
        (text_after(splitter->at, "\\ -") || text_after(splitter->at, "\\ ${")))
        splitter->at++;
    else
        consume_escaped(splitter);
    return 0;
}

static int consume_unquoted(struct splitter *splitter, struct error *err)
{
    const char *at = splitter->at;
    size_t operator_len = text_after(at, "$(") ? 2 : strspn(at, "|&;<>`");
    if (operator_len > 0)
        return node_error(err, splitter->node,
                          "\"%.*s\" needs a shell, and none runs this; use `script`, or quote it "
                          "to pass it as text",
                          (int)MIN(operator_len, 2), at);
    if (!splitter->in_word && text_after(at, "~/"))
        node_warn(splitter->warnings, splitter->node,
                  "~ is passed as written, since no shell runs this; use ${envvar:HOME}");
    warn_of_variable(splitter);
    consume(splitter);
    return 0;
}

static int consume_next(struct splitter *splitter, struct error *err)
{
    char c = *splitter->at;
    if (c == '\n')
        return consume_newline(splitter, err);
    if (c == '\\')
        return consume_backslash(splitter, err);
    if (c == '\'' || c == '"')
        return consume_quoted(splitter, err);
    if (c == '#' && !splitter->in_word) {
        splitter->at += strcspn(splitter->at, "\n");
        return 0;
    }
    if (!strchr(BLANKS, c))
        return consume_unquoted(splitter, err);
    end_word(splitter);
    splitter->at++;
    return 0;
}

int shell_words_split(const struct node *node, struct strlist *out, struct strlist *warnings,
                      struct error *err)
{
    AUTO(splitter_free)
    struct splitter splitter = {
        .node = node, .at = node->text, .words = out, .warnings = warnings
    };
    while (*splitter.at)
        if (consume_next(&splitter, err) < 0)
            return -1;
    end_word(&splitter);
    return 0;
}
