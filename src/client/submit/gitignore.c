#include "client/submit/gitignore.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/fs.h"
#include "base/path_glob_match.h"
#include "base/text.h"

struct ignore_rule {
    char *base;
    char *pattern;
    bool negated;
    bool folders_only;
};

static void add_rule(struct gitignore *ignore, const char *base, const char *line, size_t len)
{
    while (len > 0 && line[len - 1] == ' ' && !(len > 1 && line[len - 2] == '\\'))
        len--;
    if (len == 0 || line[0] == '#')
        return;
    struct ignore_rule rule = { .negated = line[0] == '!', .folders_only = line[len - 1] == '/' };
    len -= rule.negated + rule.folders_only;
    line += rule.negated;
    if (len == 0)
        return;
    bool anchored = memchr(line, '/', len) != NULL;
    int slash = line[0] == '/';
    rule.base = xstrdup(base);
    rule.pattern = xasprintf("%s%.*s", anchored ? "" : "**/", (int)len - slash, line + slash);
    PUSH(ignore->rules, ignore->len, rule);
}

void gitignore_add(struct gitignore *ignore, const char *base, const char *text)
{
    if (text_after(text, TEXT_BYTE_ORDER_MARK))
        text += strlen(TEXT_BYTE_ORDER_MARK);
    while (*text) {
        size_t len = strcspn(text, "\r\n");
        while (text_after(text + len, "\r]")) /* as in Icon[\r], which names a file of macOS */
            len += 1 + strcspn(text + len + 1, "\r\n");
        add_rule(ignore, base, text, len);
        text += len + (text[len] != '\0');
    }
}

void gitignore_read_folder(struct gitignore *ignore, const char *folder)
{
    static const char *const names[] = { ".gitignore", ".droverignore" };
    AUTO_FREE char *base = xasprintf("%s/", folder);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", base, names[i]);
        AUTO(buf_free) struct buf text = { 0 };
        struct error absent;
        if (fs_read(path, MIB, &text, &absent) == 0)
            gitignore_add(ignore, base, buf_str(&text));
    }
}

/* The length of the path of the repository that holds the folder; the folder's own if none does. */
static size_t find_repository(const char *folder)
{
    for (size_t len = strlen(folder); len > 0; len--) {
        AUTO_FREE char *marker = xasprintf("%.*s/.git", (int)len, folder);
        if ((folder[len] == '/' || folder[len] == '\0') && access(marker, F_OK) == 0)
            return len;
    }
    return strlen(folder);
}

void gitignore_read_repository(struct gitignore *ignore, const char *folder)
{
    for (size_t len = find_repository(folder); len <= strlen(folder); len++) {
        AUTO_FREE char *above = xstrndup(folder, len);
        if (folder[len] == '/' || folder[len] == '\0')
            gitignore_read_folder(ignore, above);
    }
}

bool gitignore_matches(const struct gitignore *ignore, const char *path, bool is_folder)
{
    for (size_t i = ignore->len; i-- > 0;) {
        const struct ignore_rule *rule = &ignore->rules[i];
        const char *inside = text_after(path, rule->base);
        if (inside && (is_folder || !rule->folders_only) && glob_match(rule->pattern, inside))
            return !rule->negated;
    }
    return false;
}

void gitignore_free(struct gitignore *ignore)
{
    for (size_t i = 0; i < ignore->len; i++) {
        free(ignore->rules[i].base);
        free(ignore->rules[i].pattern);
    }
    free(ignore->rules);
    *ignore = (struct gitignore){ 0 };
}
