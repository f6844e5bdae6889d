"""Tiny models of the true architectures, with random weights and real vocabulary layouts."""

import argparse
import json
from dataclasses import dataclass

import torch
import transformers
from sentencepiece import sentencepiece_model_pb2 as spm

ROSTLAB = "LAGVESIKRDTPNQFYHMCWXUBZO"
ESM = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "<null_1>", "<mask>"]
BERT_SIZES = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64)
T5_SIZES = dict(d_model=32, num_layers=2, num_heads=2, d_kv=16, d_ff=64)


@dataclass
class Tiny:
    network: torch.nn.Module
    vocabulary: list[str]
    before: list[str]
    after: list[str]
    rare_as: str | None = None
    prefix: str = ""

    def direct(self, sequence):
        """The last layer, from one plain call with no padding."""
        letters = [
            self.rare_as
            if self.rare_as and letter in "UZOBJX"
            else self.prefix + letter.replace("J", "X")
            for letter in sequence
        ]
        ids = torch.tensor(
            [[self.vocabulary.index(token) for token in (*self.before, *letters, *self.after)]]
        )
        with torch.no_grad():
            if isinstance(self.network, transformers.PreTrainedModel):
                states = self.network.eval()(input_ids=ids).last_hidden_state
            else:
                states = self.network.eval()(ids, repr_layers=[2])["representations"][2]
        return states[0, len(self.before) :][: len(sequence)].numpy()


def save_sentencepiece(folder, pieces):
    proto = spm.ModelProto()
    proto.trainer_spec.unk_id = pieces.index("<unk>")
    for piece in pieces:
        proto.pieces.add(
            piece=piece, score=-1.0, type=2 if piece == "<unk>" else 3 if piece[0] in "<[" else 1
        )
    (folder / "spiece.model").write_bytes(proto.SerializeToString())


def build(name, folder):
    """Save the model in `folder`; return its path and its plain twin."""
    torch.manual_seed(0)
    words = ["\u2581" + letter for letter in ROSTLAB]
    if name == "esm1":
        return build_esm1(folder)
    if name in ("prott5", "prostt5", "ankh"):
        vocabulary = ["<pad>", "</s>", "<unk>", *(ROSTLAB if name == "ankh" else words)]
        config = transformers.T5Config(vocab_size=160, **T5_SIZES)
        # Published T5 checkpoints hold a decoder too.
        whole = transformers.T5ForConditionalGeneration(config)
        whole.save_pretrained(folder)
        tiny = Tiny(
            whole.encoder,
            vocabulary,
            [],
            ["</s>"],
            *((None, "") if name == "ankh" else ("\u2581X", "\u2581")),
        )
        if name == "ankh":
            transformers.T5Tokenizer(
                vocab=[(token, -1.0) for token in vocabulary], extra_ids=0
            ).save_pretrained(folder)
        else:
            save_sentencepiece(folder, vocabulary)
        if name == "prostt5":
            vocabulary += [
                *(f"<extra_id_{99 - i}>" for i in range(100)),
                *("\u2581" + letter.lower() for letter in ROSTLAB[:20]),
                "<fold2AA>",
                "<AA2fold>",
            ]
            (folder / "added_tokens.json").write_text(
                json.dumps(
                    {token: number for number, token in enumerate(vocabulary) if number >= 128}
                )
            )
            tiny.before = ["<AA2fold>"]
        return folder, tiny

    if name == "protbert":
        vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ROSTLAB]
        network = transformers.BertModel(
            transformers.BertConfig(vocab_size=30, max_position_embeddings=40_000, **BERT_SIZES)
        )
        tiny = Tiny(network, vocabulary, ["[CLS]"], ["[SEP]"], "X")
    elif name == "protalbert":
        vocabulary = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", *'()"-.', *words]
        network = transformers.AlbertModel(
            transformers.AlbertConfig(vocab_size=35, embedding_size=16, **BERT_SIZES)
        )
        tiny = Tiny(network, vocabulary, ["[CLS]"], ["[SEP]"], "\u2581X", "\u2581")
    elif name == "protxlnet":
        vocabulary = [
            "<unk>",
            "<s>",
            "</s>",
            "<cls>",
            "<sep>",
            "<pad>",
            "<mask>",
            "<eod>",
            "<eop>",
            *words[:20],
        ]
        network = transformers.XLNetModel(
            transformers.XLNetConfig(vocab_size=29, d_model=32, n_layer=2, n_head=2, d_inner=64)
        )
        tiny = Tiny(network, vocabulary, [], ["<sep>", "<cls>"], "<unk>", "\u2581")
    elif name == "esm1b":
        config = transformers.EsmConfig(
            vocab_size=33,
            pad_token_id=1,
            mask_token_id=32,
            token_dropout=True,
            emb_layer_norm_before=True,
            **BERT_SIZES,
        )
        tiny = Tiny(transformers.EsmModel(config), ESM, ["<cls>"], ["<eos>"])
    else:
        tiny = Tiny(
            transformers.EsmcModel(transformers.EsmcConfig(**BERT_SIZES)), ESM, ["<cls>"], ["<eos>"]
        )
        transformers.EsmcTokenizer().save_pretrained(folder)
    tiny.network.save_pretrained(folder)
    if tiny.prefix:
        save_sentencepiece(folder, tiny.vocabulary)
    elif name != "esmc":
        (folder / "vocab.txt").write_text("\n".join(tiny.vocabulary))
    if name.startswith("prot"):  # As some of Rostlab's are.
        config = json.loads((folder / "config.json").read_text())
        del config["model_type"]
        (folder / "config.json").write_text(json.dumps(config))
    return folder, tiny


def build_esm1(folder):
    import esm

    alphabet = esm.Alphabet.from_architecture("protein_bert_base")
    sizes = dict(layers=2, embed_dim=32, ffn_embed_dim=64, attention_heads=2)
    network = esm.ProteinBertModel(
        argparse.Namespace(arch="protein_bert_base", final_bias=True, **sizes), alphabet
    )
    with torch.no_grad():
        network.embed_out.normal_()
    settings = argparse.Namespace(
        arch="protein_bert_base",
        final_bias=True,
        **{f"decoder_{key}": value for key, value in sizes.items()},
    )
    weights = {
        f"decoder.{key}": value
        for key, value in network.state_dict().items()
        if "contact" not in key
    }
    torch.save({"args": settings, "model": weights}, folder / "esm1.pt")
    return folder / "esm1.pt", Tiny(network, alphabet.all_toks, ["<cls>"], [])
