#include "platform/kubernetes/manifest/gpu_types.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Each field is a list of words separated by spaces. */
static const struct model {
    const char *names;
    const char *accelerators;
    const char *products;
    const char *instance_types; /* the only label on plain EKS and AKS node pools */
} models[] = {
    { "t4", "nvidia-tesla-t4", "Tesla-T4",
      "g4dn.xlarge g4dn.2xlarge g4dn.4xlarge g4dn.8xlarge g4dn.12xlarge g4dn.16xlarge g4dn.metal "
      "Standard_NC4as_T4_v3 Standard_NC8as_T4_v3 Standard_NC16as_T4_v3 Standard_NC64as_T4_v3" },
    { "l4", "nvidia-l4", "NVIDIA-L4",
      "g6.xlarge g6.2xlarge g6.4xlarge g6.8xlarge g6.12xlarge g6.16xlarge g6.24xlarge g6.48xlarge "
      "gr6.4xlarge gr6.8xlarge" },
    { "a10g", "nvidia-a10g", "NVIDIA-A10G",
      "g5.xlarge g5.2xlarge g5.4xlarge g5.8xlarge g5.12xlarge g5.16xlarge g5.24xlarge "
      "g5.48xlarge" },
    { "l40s", "nvidia-l40s", "NVIDIA-L40S",
      "g6e.xlarge g6e.2xlarge g6e.4xlarge g6e.8xlarge g6e.12xlarge g6e.16xlarge g6e.24xlarge "
      "g6e.48xlarge" },
    { "v100", "nvidia-tesla-v100",
      "Tesla-V100-SXM2-16GB Tesla-V100-SXM2-32GB Tesla-V100-PCIE-16GB Tesla-V100-PCIE-32GB",
      "p3.2xlarge p3.8xlarge p3.16xlarge p3dn.24xlarge Standard_NC6s_v3 Standard_NC12s_v3 "
      "Standard_NC24s_v3 Standard_NC24rs_v3 Standard_ND40rs_v2" },
    { "a100 a100-40gb", "nvidia-tesla-a100",
      "NVIDIA-A100-SXM4-40GB NVIDIA-A100-PCIE-40GB A100-SXM4-40GB A100-PCIE-40GB",
      "p4d.24xlarge Standard_ND96asr_v4" },
    { "a100 a100-80gb", "nvidia-a100-80gb", "NVIDIA-A100-SXM4-80GB NVIDIA-A100-80GB-PCIe",
      "p4de.24xlarge Standard_NC24ads_A100_v4 Standard_NC48ads_A100_v4 Standard_NC96ads_A100_v4 "
      "Standard_ND96amsr_A100_v4" },
    { "h100", "nvidia-h100-80gb nvidia-h100-mega-80gb",
      "NVIDIA-H100-80GB-HBM3 NVIDIA-H100-PCIe NVIDIA-H100-NVL",
      "p5.4xlarge p5.48xlarge Standard_NC40ads_H100_v5 Standard_NC80adis_H100_v5 "
      "Standard_ND96isr_H100_v5" },
    { "h200", "nvidia-h200-141gb", "NVIDIA-H200 NVIDIA-H200-NVL",
      "p5e.48xlarge p5en.48xlarge Standard_ND96isr_H200_v5" },
    { "b200", "nvidia-b200", "NVIDIA-B200", "p6-b200.48xlarge" },
};

enum label_format {
    FORMAT_ACCELERATOR,
    FORMAT_LOWER_CASE,
    FORMAT_UPPER_CASE,
    FORMAT_PRODUCT,
    FORMAT_INSTANCE_TYPE,
};

static const struct label {
    const char *key;
    enum label_format label_format;
} labels[] = {
    { GKE_ACCELERATOR, FORMAT_ACCELERATOR },
    { "k8s.amazonaws.com/accelerator", FORMAT_ACCELERATOR },
    { "karpenter.k8s.aws/instance-gpu-name", FORMAT_LOWER_CASE },
    { "eks.amazonaws.com/instance-gpu-name", FORMAT_LOWER_CASE },
    { "karpenter.azure.com/sku-gpu-name", FORMAT_UPPER_CASE },
    { "nvidia.com/gpu.product", FORMAT_PRODUCT },
    { "node.kubernetes.io/instance-type", FORMAT_INSTANCE_TYPE },
};

static void add_words(struct strlist *out, const char *words, const char *suffix)
{
    while (*words) {
        int len = (int)strcspn(words, " ");
        AUTO_FREE char *word = xasprintf("%.*s%s", len, words, suffix);
        if (!strlist_has(out, word))
            strlist_add(out, word);
        words += len + (words[len] == ' ');
    }
}

static char *recased(const char *text, int (*convert)(int))
{
    char *copy = xstrdup(text);
    for (char *c = copy; *c; c++)
        *c = (char)convert((unsigned char)*c);
    return copy;
}

static void add_label_values(struct strlist *out, const char *type, enum label_format label_format)
{
    AUTO_FREE char *lower = recased(type, tolower);
    AUTO_FREE char *upper = recased(type, toupper);
    bool known = false;
    for (size_t i = 0; i < ARRAY_LEN(models); i++) {
        const struct model *model = &models[i];
        AUTO(strlist_free) struct strlist names = { 0 };
        add_words(&names, model->names, "");
        if (!strlist_has(&names, lower))
            continue;
        known = true;
        const char *const words[] = {
            [FORMAT_ACCELERATOR] = model->accelerators,
            [FORMAT_LOWER_CASE] = lower,
            [FORMAT_UPPER_CASE] = upper,
            [FORMAT_PRODUCT] = model->products,
            [FORMAT_INSTANCE_TYPE] = model->instance_types,
        };
        add_words(out, words[label_format], "");
        if (label_format == FORMAT_PRODUCT)
            add_words(out, model->products, "-SHARED");
    }
    if (!known)
        strlist_add(out, type);
}

json_t *gpu_types_requirements(const struct strlist *types)
{
    json_t *requirements = json_array();
    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        AUTO(strlist_free) struct strlist values = { 0 };
        for (size_t j = 0; j < types->len; j++)
            add_label_values(&values, types->items[j], labels[i].label_format);
        json_array_append_new(requirements,
                              json_pack("{s:s, s:s, s:o}", "key", labels[i].key, "operator", "In",
                                        "values", json_texts(&values)));
    }
    return requirements;
}
