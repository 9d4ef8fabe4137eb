skills:
  webhook-signature:
    env: {required: [WEBHOOK_SIGNING_SECRET]}   # unset, the skill is skipped
