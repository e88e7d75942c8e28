# Every score is the published one, on validation, × 100. None was reproduced with this package.
Collections:
  - Name: Vote2Cap-DETR
    Metadata:
      Training Techniques: [AdamW, Self-critical sequence training]
      Architecture: [3DETR-m, Vote queries, Dual-clued captioner]
    Paper:
      URL: https://arxiv.org/abs/2301.02508
      Title: End-to-End 3D Dense Captioning with Vote2Cap-DETR
    README: docs/models.md
  - Name: Vote2Cap-DETR++
    Metadata:
      Training Techniques: [AdamW, Self-critical sequence training]
      Architecture: [3DETR-m, Refined vote queries, Decoupled caption queries]
    Paper:
      URL: https://arxiv.org/abs/2309.02999
      Title: "Vote2Cap-DETR++: Decoupling Localization and Describing for End-to-End 3D Dense Captioning"
    README: docs/models.md
  - Name: Vote2Cap-DETR Next
    Metadata:
      Training Techniques: [Muon, Self-critical sequence training]
      Architecture: [Token pyramid, Box vote queries, Neighbour captioner]
    README: docs/models.md

Models:
  - Name: vote2cap_scanrefer
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_scanrefer.py
    Metadata:
      Training Data: ScanRefer
    Results:
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (MLE): 61.81
          BLEU-4@0.5 (MLE): 34.46
          METEOR@0.5 (MLE): 26.22
          ROUGE-L@0.5 (MLE): 54.40
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (SCST): 73.77
          BLEU-4@0.5 (SCST): 38.21
          METEOR@0.5 (SCST): 26.64
          ROUGE-L@0.5 (SCST): 54.71

  - Name: vote2cap_scanrefer_multiview
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_scanrefer_multiview.py
    Metadata:
      Training Data: ScanRefer
    Results:
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (MLE): 59.32
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (SCST): 70.63

  - Name: vote2cap_scanrefer_multiview_dinov2
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_scanrefer_multiview_dinov2.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_scanrefer_xyz
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_scanrefer_xyz.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_nr3d
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_nr3d.py
    Metadata:
      Training Data: Nr3D
    Results:
      - Task: 3D Dense Captioning
        Dataset: Nr3D
        Metrics:
          CIDEr@0.5 (MLE): 43.84

  - Name: vote2cap_nr3d_multiview
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_nr3d_multiview.py
    Metadata:
      Training Data: Nr3D

  - Name: vote2cap_pp_scanrefer
    In Collection: Vote2Cap-DETR++
    Config: configs/vote2cap_pp_scanrefer.py
    Metadata:
      Training Data: ScanRefer
    Results:
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (MLE): 67.58
          BLEU-4@0.5 (MLE): 37.05
          METEOR@0.5 (MLE): 26.89
          ROUGE-L@0.5 (MLE): 55.64
      - Task: 3D Dense Captioning
        Dataset: ScanRefer
        Metrics:
          CIDEr@0.5 (SCST): 78.16
          BLEU-4@0.5 (SCST): 39.72
          METEOR@0.5 (SCST): 26.94
          ROUGE-L@0.5 (SCST): 55.52

  - Name: vote2cap_pp_scanrefer_multiview
    In Collection: Vote2Cap-DETR++
    Config: configs/vote2cap_pp_scanrefer_multiview.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_pp_nr3d
    In Collection: Vote2Cap-DETR++
    Config: configs/vote2cap_pp_nr3d.py
    Metadata:
      Training Data: Nr3D
    Results:
      - Task: 3D Dense Captioning
        Dataset: Nr3D
        Metrics:
          CIDEr@0.5 (MLE): 47.08

  - Name: vote2cap_pp_nr3d_multiview
    In Collection: Vote2Cap-DETR++
    Config: configs/vote2cap_pp_nr3d_multiview.py
    Metadata:
      Training Data: Nr3D

  - Name: queries_3detr
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/queries_3detr.py
    Metadata:
      Training Data: ScanRefer

  - Name: queries_zero_features
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/queries_zero_features.py
    Metadata:
      Training Data: ScanRefer

  - Name: context_none
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/context_none.py
    Metadata:
      Training Data: ScanRefer

  - Name: context_global
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/context_global.py
    Metadata:
      Training Data: ScanRefer

  - Name: context_local
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/context_local.py
    Metadata:
      Training Data: ScanRefer

  - Name: no_nms
    In Collection: Vote2Cap-DETR
    Config: configs/ablations/no_nms.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_scanrefer_nr3d
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_scanrefer_nr3d.py
    Metadata:
      Training Data: [ScanRefer, Nr3D]

  - Name: votenet_scanrefer
    In Collection: Vote2Cap-DETR
    Config: configs/votenet_scanrefer.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_quickstart
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_quickstart.py
    Metadata:
      Training Data: Generated rooms

  - Name: votenet_quickstart
    In Collection: Vote2Cap-DETR
    Config: configs/votenet_quickstart.py
    Metadata:
      Training Data: Generated rooms

  - Name: vote2cap_custom
    In Collection: Vote2Cap-DETR
    Config: configs/vote2cap_custom.py
    Metadata:
      Training Data: Your own

  - Name: vote2cap_next_scanrefer
    In Collection: Vote2Cap-DETR Next
    Config: configs/vote2cap_next_scanrefer.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_next_nr3d
    In Collection: Vote2Cap-DETR Next
    Config: configs/vote2cap_next_nr3d.py
    Metadata:
      Training Data: Nr3D

  - Name: small_paper
    In Collection: Vote2Cap-DETR
    Config: configs/small/paper.py
    Metadata:
      Training Data: ScanRefer

  - Name: small_pp
    In Collection: Vote2Cap-DETR++
    Config: configs/small/pp.py
    Metadata:
      Training Data: ScanRefer

  - Name: small_queries_3detr
    In Collection: Vote2Cap-DETR
    Config: configs/small/queries_3detr.py
    Metadata:
      Training Data: ScanRefer

  - Name: small_votenet
    In Collection: Vote2Cap-DETR
    Config: configs/small/votenet.py
    Metadata:
      Training Data: ScanRefer

  - Name: small_next
    In Collection: Vote2Cap-DETR Next
    Config: configs/small/next.py
    Metadata:
      Training Data: ScanRefer

  - Name: vote2cap_next_quickstart
    In Collection: Vote2Cap-DETR Next
    Config: configs/vote2cap_next_quickstart.py
    Metadata:
      Training Data: Generated rooms
