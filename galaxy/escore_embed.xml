<tool id="escore_embed" name="E-score embed" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>proteins once, for the other E-score tools</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="about" operation="operation_2479"/>
    <command detect_errors="exit_code"><![CDATA[
        @PREPARE@
        ln -s '$input' sequences &&
        escore embed sequences
            $advanced.last_layer_only
            $advanced.allow_nucleotides
            --model "\$model"
            @HARDWARE@
            --output embeddings.h5
    ]]></command>
    <inputs>
        <expand macro="proteins"/>
        <expand macro="vectors"/>
        <expand macro="advanced">
            <param argument="--last-layer-only" type="boolean" truevalue="--last-layer-only" falsevalue="" label="Halve the file by leaving out what E-score conserve needs"/>
            <expand macro="nucleotides"/>
        </expand>
    </inputs>
    <outputs>
        <data name="embeddings" format="h5" from_work_dir="embeddings.h5"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="input" value="family.fa"/>
            <expand macro="test_model"/>
            <output name="embeddings" ftype="h5">
                <assert_contents>
                    <has_h5_keys keys="sp|P0AA25|THIO_ECOLI,inner layers"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
Runs the language model, which is the slow step of every E-score tool, and stores its description
of each residue.

**Example.** Embed a set of proteins once. Then, in *E-score distance*, *conserve*, *align*,
*multiple alignment* or *search*, give the same sequences and choose *Embeddings from my history*.

**Reading the result.** It is an HDF5 file in UniProt's layout, for programs rather than people.
With ESM-2 650M it takes 10 kB a residue.
    ]]></help>
    <expand macro="citations"/>
</tool>
