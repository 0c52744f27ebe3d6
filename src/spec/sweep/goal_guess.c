#include "spec/sweep/goal_guess.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/macros.h"

/* Each list has a space after each word. A word matches in any case and across punctuation, so
 * top1 matches Top-1. */
static const char higher_words[] =
    "acc accuracy accuracies bacc correct top1 top3 top5 top10 em exactmatch "
    "auc auroc aucroc rocauc aupr auprc aucpr prauc ap map "
    "f1 fscore fbeta fmeasure precision prec recall sensitivity specificity "
    "iou miou dice jaccard psnr ssim msssim "
    "bleu sacrebleu rouge rougel rougelsum meteor chrf cider bertscore "
    "pass1 pass5 pass10 passk passat passrate ndcg mrr hit hits hitrate hr1 hr5 hr10 hr20 "
    "r2 rsquared explainedvariance mcc matthews kappa pearson pearsonr spearman spearmanr "
    "corr correlation silhouette likelihood sharpe throughput "
    "reward rewards rew return returns success winrate ";

/* These words outweigh `higher_words` wherever they stand, as in std_reward. */
static const char opposing_words[] =
    "std stddev stdev minus nll gradacc gradientacc timeto stepsto epochsto ";

/* These words outweigh only a higher word before them: accuracy_drop is a drop, but drop_f1 is an
 * F1. */
static const char lower_words[] =
    "mse rmse mae mape smape wer cer ppl perplexity fid ece brier kl entropy regret cost penalty "
    "gap drop diff distance var time seconds latency code ";

/* These may be joined to the front of a word, as in valacc. */
static const char prefixes[] = "val valid test train eval dev best mean avg macro micro ";

/* True where a word may begin or end: at punctuation, and inside Acc1, valAcc or AUCScore. */
static bool is_boundary(const char *name, size_t at)
{
    if (at == 0)
        return true;
    unsigned char before = (unsigned char)name[at - 1];
    unsigned char here = (unsigned char)name[at];
    if (!isalnum(before) || !isalnum(here) || !isdigit(before) != !isdigit(here))
        return true;
    return isupper(here) && (islower(before) || islower((unsigned char)name[at + 1]));
}

static bool may_start_word(const char *name, size_t at)
{
    for (const char *word = prefixes; *word; word = strchr(word, ' ') + 1) {
        size_t len = strcspn(word, " ");
        if (len <= at && strncasecmp(name + at - len, word, len) == 0 &&
            is_boundary(name, at - len))
            return true;
    }
    return is_boundary(name, at);
}

/* Where the word ends if it starts at `at`; otherwise 0. */
static size_t match_word(const char *name, size_t at, const char *word)
{
    for (; *word != ' '; word++, at++) {
        at += strspn(name + at, "_- @^");
        if (tolower((unsigned char)name[at]) != *word)
            return 0;
    }
    return is_boundary(name, at) ? at : 0;
}

/* Where the last of the words ends in the name; 0 if it has none. */
static size_t find_last_word(const char *name, const char *words)
{
    size_t last = 0;
    for (size_t at = 0; name[at]; at++) {
        if (!isalnum((unsigned char)name[at]) || !may_start_word(name, at))
            continue;
        for (const char *word = words; *word; word = strchr(word, ' ') + 1) {
            size_t end = match_word(name, at, word);
            last = MAX(last, end);
        }
    }
    return last;
}

/* As in -reward and 1 - AUC. */
static bool is_subtracted(const char *name)
{
    return name[strspn(name, "10. (")] == '-';
}

bool goal_guess_maximizes(const char *name)
{
    if (strcasestr(name, "loss") || strcasestr(name, "err") || strcasestr(name, "neg") ||
        is_subtracted(name) || find_last_word(name, opposing_words) > 0)
        return false;
    return strstr(name, "R²") ||
           find_last_word(name, higher_words) > find_last_word(name, lower_words);
}
