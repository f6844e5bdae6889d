<tool id="escore_compare" name="E-score compare" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>an alignment with a reference</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="about" operation="operation_2424"/>
    <command detect_errors="exit_code"><![CDATA[
        export NUMBA_CACHE_DIR="\${NUMBA_CACHE_DIR:-\$PWD/.numba}" &&
        ln -s '$reference' reference &&
        ln -s '$test' alignment &&
        escore compare reference alignment --output table.tsv
    ]]></command>
    <inputs>
        <param name="reference" type="data" format="fasta,a3m,clustal,stockholm" label="Reference alignment" help="The one that you trust."/>
        <param name="test" type="data" format="fasta,a3m,clustal,stockholm" label="Alignment to judge" help="It must hold the reference's sequences, under the same ids."/>
    </inputs>
    <outputs>
        <data name="table" format="tabular" from_work_dir="table.tsv">
            <expand macro="columns" names="d_ssp,d_seq,d_pos,d_d,d_cc,sp,tc"/>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="reference" value="pair_a.fa"/>
            <param name="test" value="pair_b.fa"/>
            <output name="table" ftype="tabular">
                <assert_contents>
                    <has_line line="0.571429&#009;0.5&#009;0.5&#009;0.0277778&#009;0.0694444&#009;0.6&#009;0.6"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <param name="reference" value="pair_a.fa"/>
            <param name="test" value="reference.fa"/>
            <assert_stderr>
                <has_text text="Error: alignment has no sequence p, which reference has."/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
Measures how far one alignment is from another of the same sequences.

**Example.** Against the reference ``MKV-LAG`` / ``M-VALSG``, the alignment ``MKVL-AG`` /
``-MVALSG`` gives::

    d_ssp  d_seq  d_pos  d_d    d_cc   sp   tc
    0.571  0.5    0.5    0.028  0.069  0.6  0.6

**Reading the result.** The five distances are 0 for equal alignments; *d_pos* is the share of
residues that are placed differently. *sp* and *tc* are the shares of the reference's pairs and
columns that are reproduced, so 1 is best. They skip residues that the reference has in lower case.
    ]]></help>
    <expand macro="citations"/>
</tool>
