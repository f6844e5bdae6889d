<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">25.0</token>

    <xml name="about" tokens="operation">
        <edam_topics>
            <edam_topic>topic_0080</edam_topic>
            <edam_topic>topic_0078</edam_topic>
            <edam_topic>topic_3474</edam_topic>
        </edam_topics>
        <edam_operations>
            <edam_operation>@OPERATION@</edam_operation>
        </edam_operations>
        <requirements>
            <requirement type="package" version="@TOOL_VERSION@">escore-plugins</requirement>
        </requirements>
        <version_command>escore --version</version_command>
    </xml>

    <!-- A job's home is new each time. A model's path is its own folder, or a hub cache that holds it. -->
    <token name="@PREPARE@"><![CDATA[
        #import shlex
        export HF_HUB_OFFLINE=1 &&
        export NUMBA_CACHE_DIR="\${NUMBA_CACHE_DIR:-\$PWD/.numba}" &&
        export MPLCONFIGDIR="\${MPLCONFIGDIR:-\$PWD/.matplotlib}" &&
        #if $vectors.source == 'model'
            model=${shlex.quote(str($vectors.model.fields.path))} &&
            if [ ! -f "\$model/config.json" ]; then
                export HF_HUB_CACHE="\$model";
                if [ -d "\$model/hub" ]; then export HF_HUB_CACHE="\$model/hub"; fi;
                model=${shlex.quote(str($vectors.model.fields.value))};
            fi &&
        #end if
    ]]></token>
    <token name="@VECTORS@"><![CDATA[
        #if $vectors.source == 'model'
            --model "\$model"
        #else
            --embeddings '$vectors.embeddings'
        #end if
        @HARDWARE@
    ]]></token>
    <token name="@HARDWARE@"><![CDATA[
        --precision '$advanced.precision'
        --threads "\${GALAXY_SLOTS:-1}"
    ]]></token>
    <token name="@SCORING@"><![CDATA[
        #if $advanced.scoring != 'best'
            --scoring '$advanced.scoring'
        #end if
    ]]></token>

    <xml name="proteins" token_name="input" token_label="Protein sequences" token_optional="false" token_help="FASTA, GenPept, or UniProt text or XML.">
        <param name="@NAME@" type="data" format="fasta,fasta.gz,genbank,uniprotxml" optional="@OPTIONAL@" label="@LABEL@" help="@HELP@"/>
    </xml>
    <xml name="model">
        <param argument="--model" type="select" label="Language model" help="ESM-2 650M is the most accurate. ESM-2 35M is over ten times as fast, and good for a first look.">
            <options from_data_table="huggingface">
                <filter type="static_value" column="pipeline_tag" value="fill-mask"/>
                <filter type="static_value" column="domain" value="sequence"/>
            </options>
            <validator type="no_options" message="No protein language model is installed; ask this server's administrator."/>
        </param>
    </xml>
    <xml name="vectors">
        <conditional name="vectors">
            <param name="source" type="select" label="Describe the residues by">
                <option value="model" selected="true">Running a language model</option>
                <yield name="options"/>
            </param>
            <when value="model">
                <expand macro="model"/>
            </when>
            <yield name="cases"/>
        </conditional>
    </xml>
    <xml name="model_or_embeddings">
        <expand macro="vectors">
            <token name="options">
                <option value="embeddings">Embeddings from my history</option>
            </token>
            <token name="cases">
                <when value="embeddings">
                    <param argument="--embeddings" type="data" format="h5" label="Embeddings" help="From E-score embed, run on the same sequences."/>
                </when>
            </token>
        </expand>
    </xml>
    <xml name="scoring">
        <param argument="--scoring" type="select" label="Scoring">
            <option value="best" selected="true">Tuned, if the model has it (most accurate)</option>
            <option value="cosine">Plain cosine, as in the E-score paper</option>
        </param>
    </xml>
    <xml name="advanced">
        <section name="advanced" title="Advanced">
            <yield/>
            <param argument="--precision" type="select" label="The model's arithmetic">
                <option value="auto" selected="true">The fastest that changes results only by rounding</option>
                <option value="float32">32-bit, as in the papers</option>
            </param>
        </section>
    </xml>
    <xml name="nucleotides">
        <param argument="--allow-nucleotides" type="boolean" truevalue="--allow-nucleotides" falsevalue="" label="Accept sequences that look like DNA or RNA" help="Only for proteins made of nothing but A, C, G, T, U and N."/>
    </xml>
    <xml name="columns" tokens="names" token_header="1">
        <actions>
            <action name="column_names" type="metadata" default="@NAMES@"/>
            <action name="comment_lines" type="metadata" default="@HEADER@"/>
        </actions>
    </xml>

    <xml name="test_model" token_value="facebook/esm2_t6_8M_UR50D">
        <conditional name="vectors">
            <param name="source" value="model"/>
            <param name="model" value="@VALUE@"/>
        </conditional>
    </xml>
    <xml name="test_picture" token_name="picture">
        <output name="@NAME@" ftype="png">
            <assert_contents>
                <has_image_width min="1000"/>
            </assert_contents>
        </output>
    </xml>

    <xml name="citations">
        <citations>
            <citation type="doi">10.1093/bib/bbae178</citation>
            <citation type="doi">10.1093/bib/bbac599</citation>
        </citations>
    </xml>
</macros>
