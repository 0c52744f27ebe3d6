#include "spec/identifier.h"

#include <ctype.h>
#include <string.h>

#include "yaml/expect.h"

#define DNS_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define LABEL_CHARACTERS DNS_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_."
#define LONGEST_LABEL 63
#define LONGEST_SUBDOMAIN 253
#define LONGEST_IMAGE 512
#define AT_EACH_END "with a letter or digit at each end"

static bool is_word(const char *text, const char *characters, size_t longest)
{
    size_t len = strlen(text);
    return len > 0 && len <= longest && strspn(text, characters) == len &&
           isalnum((unsigned char)text[0]) && isalnum((unsigned char)text[len - 1]);
}

static bool identifier_is_dns_label(const char *text)
{
    return is_word(text, DNS_CHARACTERS, LONGEST_LABEL);
}

static bool is_subdomain(const char *text)
{
    return is_word(text, DNS_CHARACTERS ".", LONGEST_SUBDOMAIN) && !strstr(text, "..") &&
           !strstr(text, ".-") && !strstr(text, "-.");
}

static bool is_label_value(const char *text)
{
    return is_word(text, LABEL_CHARACTERS, LONGEST_LABEL);
}

bool identifier_is_qualified(const char *text)
{
    const char *slash = strchr(text, '/');
    if (!slash)
        return is_label_value(text);
    AUTO_FREE char *domain = xstrndup(text, (size_t)(slash - text));
    return is_subdomain(domain) && is_label_value(slash + 1);
}

/* A queue is an object, and a Job names it in a label. */
static bool is_queue_name(const char *text)
{
    return is_subdomain(text) && is_label_value(text);
}

static bool is_resource_name(const char *text)
{
    return strchr(text, '/') && identifier_is_qualified(text);
}

static bool is_image(const char *text)
{
    return is_word(text, LABEL_CHARACTERS "/:@", LONGEST_IMAGE) && !strstr(text, "//");
}

static int expect_name(const struct node *node, bool (*is_valid)(const char *), const char *what,
                       const char **out, struct error *err)
{
    if (!node->text || node->kind == NODE_NULL || !is_valid(node->text))
        return expected(err, node, what);
    *out = node->text;
    return 0;
}

int identifier_expect_object(const struct node *node, const char **out, struct error *err)
{
    return expect_name(node, is_subdomain,
                       "a Kubernetes name: lower-case letters, digits, - and dots, " AT_EACH_END,
                       out, err);
}

static int expect_label_value(const struct node *node, const char **out, struct error *err)
{
    return expect_name(node, is_label_value,
                       "a label's value: at most 63 letters, digits, -, _ and dots, " AT_EACH_END,
                       out, err);
}

static int read_namespace(const struct reading *reading, struct error *err)
{
    return expect_name(reading->node, identifier_is_dns_label,
                       "a namespace: at most 63 lower-case letters, digits and -, " AT_EACH_END,
                       reading->field, err);
}

static int read_object_name(const struct reading *reading, struct error *err)
{
    return identifier_expect_object(reading->node, reading->field, err);
}

static int read_object_names(const struct reading *reading, struct error *err)
{
    return form_read_set(reading, identifier_expect_object, err);
}

static int read_queue_name(const struct reading *reading, struct error *err)
{
    return expect_name(
        reading->node, is_queue_name,
        "a queue's name: at most 63 lower-case letters, digits, - and dots, " AT_EACH_END,
        reading->field, err);
}

static int read_label_values(const struct reading *reading, struct error *err)
{
    return form_read_set(reading, expect_label_value, err);
}

static int read_resource_name(const struct reading *reading, struct error *err)
{
    return expect_name(reading->node, is_resource_name,
                       "a resource's full name, such as amd.com/gpu or nvidia.com/mig-1g.5gb",
                       reading->field, err);
}

static int read_image(const struct reading *reading, struct error *err)
{
    return expect_name(reading->node, is_image,
                       "an image with no spaces, placeholders or https://, such as python:3.12 or "
                       "registry.example.com/team/train:v2",
                       reading->field, err);
}

const struct form form_namespace = { "name", TEXT_SCHEMA, .is_text = true, .read = read_namespace };
const struct form form_object_name = { "name", TEXT_SCHEMA, .is_text = true,
                                       .read = read_object_name };
const struct form form_object_names = { "list of names", WORDS_SCHEMA, .read = read_object_names };
const struct form form_queue_name = { "name", TEXT_SCHEMA, .is_text = true,
                                      .read = read_queue_name };
const struct form form_label_values = { "name or list", WORDS_SCHEMA, .read = read_label_values };
const struct form form_resource_name = { "name", TEXT_SCHEMA, .is_text = true,
                                         .read = read_resource_name };
const struct form form_image = { "image", TEXT_SCHEMA, .is_text = true, .read = read_image };
