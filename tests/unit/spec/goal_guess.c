#include "../unit.h"

#include "base/alloc.h"
#include "spec/sweep/goal_guess.h"

static void assert_all(const char *names, bool maximizes)
{
    AUTO_FREE char *copy = xstrdup(names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, ","));)
        if (goal_guess_maximizes(name) != maximizes)
            fail_msg("\"%s\" should be %s", name, maximizes ? "maximized" : "minimized");
}

TEST(usual_names_of_what_should_rise_are_maximized)
{
    assert_all("acc,val_acc,valAcc,valacc,Test Accuracy,ACCURACY,val/acc_best,Acc@1,acc1,Prec@1,"
               "top1,Top-5,eval_top_1,val_sparse_categorical_accuracy,acc_norm,aAcc,"
               "auc,validation_0-auc,roc_auc,val_AUROC,aucpr,AUCScore,f1,eval_f1,macroF1,F1-score,"
               "f1score,mAP,mAP50,metrics/mAP50-95(B),bbox/AP,map@10,mIoU,val_iou,MeanIoU,dice,"
               "precision,recall@10,ndcg@10,MRR,hits@1,bleu,BLEU4,sacrebleu,CodeBLEU,eval/rougeL,"
               "rouge1,rougeLsum,exact_match,drop_f1,pass@1,psnr,r2,val_R2,R^2,R²,r_squared,"
               "eval_matthews_correlation,spearmanr,reward,episode_reward_mean,rollout/ep_rew_mean,"
               "hit@10,hits@10,val/Hit@5,hit_ratio,HR@10,"
               "charts/episodic_return,success_rate,win_rate,time_series_accuracy",
               true);
}

TEST(a_name_with_loss_err_or_neg_is_never_maximized)
{
    assert_all("loss,dice_loss,DiceLoss,reward_loss,loss/iou,iouloss,top1_err,top5_error,"
               "Error_acc,neg_reward,negAUC,neg_mean_squared_error",
               false);
}

TEST(names_that_only_look_alike_are_minimized)
{
    assert_all(",_,grad_accum,grad_acc_steps,racc,accel,inaccuracy,rmse_score,score,value,mape,"
               "val_MAPE,heatmap,layer2,r22,f10,conf1,top_k,top100,gap,mem,previous,ppl,wer,fid,"
               "reward_std,std_reward,accuracy_drop,reward_model_mse,return_code,time_to_accuracy,"
               "white,hit_latency,hr,1-auc,1 - acc,-reward,one_minus_f1,température",
               false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_names_of_what_should_rise_are_maximized),
        cmocka_unit_test(a_name_with_loss_err_or_neg_is_never_maximized),
        cmocka_unit_test(names_that_only_look_alike_are_minimized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
